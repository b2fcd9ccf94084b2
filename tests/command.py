"""Running `lowshot` as a user does."""

import os
import subprocess
import sys

LOWSHOT = [sys.executable, "-c", "from lowshot.cli.main import main; main()"]


def lowshot(*arguments, cwd=None, succeeds=True):
    """Its output, or its message if it is meant to fail."""
    finished = subprocess.run(
        [*LOWSHOT, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert (finished.returncode == 0) == succeeds, finished.stderr
    assert "Traceback" not in finished.stderr
    return finished.stdout if succeeds else finished.stderr
