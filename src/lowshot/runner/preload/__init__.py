"""A Python that has imported its libraries already, since that is most of a short job's time.

`server.py` imports them once, and forks for each command. It never imports lowshot, so a job reads
the code as it is when the job starts. CUDA does not survive a fork, so it is for CPUs alone.
"""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

_HERE = Path(__file__).parent


class Preloaded:
    def __init__(self, libraries: Sequence[str], variables: Mapping[str, str]) -> None:
        """`variables` are those that the libraries read as they are imported."""
        self.folder = Path(tempfile.mkdtemp(prefix="lowshot-"))  # which only its owner can enter
        address = str(self.folder / "socket")
        # The start of a command, in place of `python`.
        self.python = [sys.executable, "-IS", str(_HERE / "client.py"), address]
        atexit.register(shutil.rmtree, self.folder, ignore_errors=True)
        try:
            listener = socket.create_server(address, family=socket.AF_UNIX)
        except OSError:  # its path is too long, or its disk takes no sockets
            self.python = [sys.executable]
            return
        with listener:
            server = subprocess.Popen(
                [sys.executable, "-P", _HERE / "server.py", str(listener.fileno()), *libraries],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                env=os.environ | dict(variables),
            )
        atexit.register(server.communicate)  # it ends when its input does
