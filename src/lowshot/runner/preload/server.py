"""`server.py SOCKET_FD LIBRARIES` runs each client's command in a fork, until its input ends."""

import atexit
import gc
import importlib
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import tempfile
import threading
from contextlib import suppress


def _next_client(listener: socket.socket) -> socket.socket:
    """Returns only in a fork, once for each client."""
    while True:
        ready, _, _ = select.select([listener, sys.stdin], [], [])
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if sys.stdin in ready:
            os._exit(0)
        client, _ = listener.accept()
        if not os.fork():
            listener.close()
            return client
        client.close()


def _watch(command: int, client: socket.socket) -> None:
    """Tells the client how its command ended, and kills the command if the client is killed."""

    def kill_with_the_client() -> None:
        with suppress(OSError):
            client.recv(1)
        os.kill(command, signal.SIGKILL)

    threading.Thread(target=kill_with_the_client, daemon=True).start()
    with suppress(OSError):
        client.sendall(b"%d\n" % command)
        status = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
        client.sendall(b"%d\n" % (status if status >= 0 else 128 - status))
    os._exit(0)


def _take_the_place_of(client: socket.socket) -> list[str]:
    """Gives its arguments, in a process with its streams, folder and environment."""
    with client.makefile("rb") as request:
        *streams, folder = socket.recv_fds(client, 1, 4)[1]
        arguments, variables = marshal.load(request)
    if command := os.fork():
        _watch(command, client)
    client.close()
    os.fchdir(folder)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.environ.clear()
    os.environ.update(variables)
    tempfile.tempdir = None
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return list(arguments)


def _run(arguments: list[str]) -> None:
    """As `python [-P] -m MODULE ...` would, or `-c CODE`."""
    sys.executable = os.environ.get("LOWSHOT_PYTHON", sys.executable)  # for its own children
    sys.path[:0] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    if arguments[0] == "-P":
        del arguments[0]
    else:
        sys.path.insert(0, "")
    flag, program, *rest = arguments
    sys.argv = [flag, *rest]
    if flag == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        exec(program, {"__name__": "__main__"})


def _leave(succeeded: threading.Event) -> None:
    """Python's own end would go through every library's objects, and copy their memory."""
    if succeeded.is_set():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


if __name__ == "__main__":
    # Signals for the whole group are the commands' to answer.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    atexit.register(_leave, succeeded := threading.Event())  # first, so that it runs last
    gc.disable()
    for library in sys.argv[2:]:
        with suppress(ImportError):  # a job that needs it will say so
            importlib.import_module(library)
    gc.freeze()
    gc.enable()
    try:
        _run(_take_the_place_of(_next_client(socket.socket(fileno=int(sys.argv[1])))))
    except SystemExit as stop:
        if stop.code:
            raise
    succeeded.set()
