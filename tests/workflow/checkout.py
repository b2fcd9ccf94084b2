"""A copy of the project, in which a test can run Snakemake and edit files."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager

import yaml
from configs import ROOT

from lowshot.pipeline.config import merged

PARTS = ("config", "envs", "profiles", "rules", "src", "workflow")


class Checkout:
    def __init__(self, folder, config=None):
        self.folder, self.config = folder, config or {}
        for part in PARTS:
            shutil.copytree(
                ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__")
            )
        shutil.copy(ROOT / "Snakefile", folder)

    def snakemake(self, *arguments, config=None, succeeds=True):
        (self.folder / "test.yaml").write_text(
            yaml.safe_dump(merged(self.config, config or {}), sort_keys=False)
        )
        command = [sys.executable, "-m", "snakemake", *arguments, "--cores", "2"]
        finished = subprocess.run(
            [*command, "--configfile", "test.yaml"],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(self.folder / "src"), "HF_HUB_OFFLINE": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (finished.returncode == 0) == succeeds, finished.stdout[-8000:]
        return finished.stdout

    def planned(self, *arguments, config=None):
        """How many jobs of each rule would run."""
        output = self.snakemake(*arguments, "--dry-run", config=config)
        rules = Counter(re.findall(r"^(?:local)?rule (\w+):$", output, re.MULTILINE))
        assert rules or "Nothing to be done" in output, output
        for target in ("all", "evidence"):
            rules.pop(target, None)
        return dict(rules)

    @contextmanager
    def appended(self, name, text):
        path = self.folder / name
        original = path.read_text()
        path.write_text(original + text)
        try:
            yield
        finally:
            path.write_text(original)
