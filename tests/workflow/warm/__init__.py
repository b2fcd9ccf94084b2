"""A Python that starts at once, since importing libraries is most of a tiny job's time.

`server.py` imports them once and forks for each command. It never imports lowshot, so each command
sees its own checkout's code. The forks share a hash seed and are no children of their caller: a
test of repeatability, of signals or of an installation must use the real Python.
"""

import atexit
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

_HERE = Path(__file__).parent


@cache
def warm_python():
    """The path of a program that takes the place of `python`, as `sys.executable` too."""
    if shutil.which("nvidia-smi"):  # CUDA does not survive a fork
        return sys.executable
    folder = Path(tempfile.mkdtemp(prefix="warm-"))
    address, python = str(folder / "socket"), folder / "python"
    client = shlex.join([sys.executable, "-IS", str(_HERE / "client.py"), address])
    python.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    python.chmod(0o755)
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-P", _HERE / "server.py", python],
            stdin=listener,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
        )
    atexit.register(lambda: (server.kill(), server.wait(), shutil.rmtree(folder)))
    return str(python)
