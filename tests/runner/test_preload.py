import os
import signal
import subprocess
import sys

import psutil
import pytest

from lowshot.runner.preload import Preloaded

WAIT = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"


@pytest.fixture(scope="module")
def python():
    return Preloaded(["decimal", "no_such_library"], {}).python


def test_a_command_has_its_callers_folder_variables_streams_and_status(python, tmp_path):
    code = "import os, sys; print('decimal' in sys.modules, os.getcwd(), os.environ['A']); exit(3)"
    found = subprocess.run(
        [*python, "-c", code], cwd=tmp_path, env={"A": "é b"}, capture_output=True, text=True
    )
    assert (found.stdout, found.returncode) == (f"True {tmp_path} é b\n", 3)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_command_ends_with_its_caller(python, number):
    with subprocess.Popen([*python, "-c", WAIT], stdout=subprocess.PIPE) as client:
        command = psutil.Process(int(client.stdout.readline()))
        assert command.pid != client.pid
        os.kill(client.pid, number)
        assert client.stdout.read() == b""  # which waits until the command has closed it
        assert client.wait() in (128 + number, -number)


def test_without_its_server_a_command_starts_a_python_of_its_own(python):
    command = [*python[:-1], "/absent", "-c", "import sys; print(sys.executable)"]
    assert subprocess.check_output(command, text=True) == f"{sys.executable}\n"
