"""An HTTP server on loopback that can misbehave."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        owner = self.server
        wanted = self.headers.get("Range")
        owner.requests.append((self.path, wanted))
        fault = owner.faults.pop(0) if owner.faults else None
        content = owner.files.get(self.path)
        if isinstance(fault, int) or content is None:
            return self.send_error(fault or 404)
        if fault == "page":
            return self.reply(200, b"<html>Sign in</html>", {"Content-Type": "text/html"})
        if wanted and fault != "ignore range":
            start = int(wanted.removeprefix("bytes=").removesuffix("-"))
            if start >= len(content):
                return self.reply(416, b"", {"Content-Range": f"bytes */{len(content)}"})
            return self.reply(206, content[start:], cut=fault == "cut")
        return self.reply(200, content, cut=fault == "cut")

    def reply(self, status, body, headers=None, cut=False):
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass


class FileServer(ThreadingHTTPServer):
    """Serves `files`, path -> bytes. Each of `faults` spoils one request, in turn."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.faults, self.requests = {}, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
