"""`client.py SOCKET ARGUMENTS` has the server run `python ARGUMENTS` in this process's place."""

import marshal
import os
import signal
import socket
import sys

address, *arguments = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as server, server.makefile("rb") as replies:
    try:
        server.connect(address)
        socket.send_fds(server, [b" "], [0, 1, 2, os.open(".", os.O_RDONLY)])
        server.sendall(marshal.dumps((arguments, dict(os.environ))))
        command = int(replies.readline())
    except (OSError, ValueError):  # there is no server, and nothing has run
        os.execv(sys.executable, [sys.executable, *arguments])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: os.kill(command, number))
    sys.exit(int(replies.readline() or 1))
