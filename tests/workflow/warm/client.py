"""`client.py SOCKET ARGUMENTS` has the server run `python ARGUMENTS` in this process's place."""

import marshal
import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as server:
    server.connect(sys.argv[1])
    socket.send_fds(server, [b" "], [0, 1, 2, os.open(".", os.O_RDONLY)])
    server.sendall(marshal.dumps((sys.argv[2:], dict(os.environ))))
    server.shutdown(socket.SHUT_WR)
    sys.exit(int(server.recv(8)))
