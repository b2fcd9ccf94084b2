"""The runner around a stage of a few lines."""

import json
import subprocess
import sys

import pytest

from lowshot.core.files import read_json
from lowshot.runner import previous
from lowshot.runner.fingerprint import fingerprint
from lowshot.runner.planned import request_id, write_planned

STAGE = """
def main(job):
    print("working", flush=True)
    exec(job.options["also"])
    job.outputs["text"].write_text(job.input("source").read_text())
"""


class Stage:
    def __init__(self, folder):
        self.folder, self.script = folder, folder / "align.py"
        self.outputs = {"text": folder / "text" / "record.json", "record": folder / "record.json"}
        (folder / "text").mkdir()
        self.script.write_text(STAGE)
        self.code = fingerprint([self.script])
        (folder / "source").write_text("a")

    def start(self, also="", **settings):
        wiring = {
            "script": str(self.script),
            "run": str(self.folder),
            "inputs": {"source": [str(self.folder / "source")]},
            "outputs": {name: str(path) for name, path in self.outputs.items()},
            "execution": {"budget": "align", "gradient_checkpointing": False},
            "options": {"also": also},
            **{"sources": [], "wildcards": {}, "choices": {}},
        }
        arguments = [json.dumps(wiring), self.code, json.dumps(settings)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [sys.executable, "-m", "lowshot.runner", *arguments]
        return subprocess.Popen(command, text=True, **pipes)

    def run(self, also="", **settings):
        return self.start(also, **settings).communicate()[0]

    def as_snakemake_starts_it_again(self):
        previous.set_aside(self.outputs)
        for path in self.outputs.values():
            path.unlink()


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


def test_a_duplicate_waits_for_the_first_job_and_takes_its_result(stage):
    first = stage.start("input()")
    assert first.stdout.readline() == "working\n"
    second = stage.start()
    assert "Waiting for another job" in second.stdout.readline()
    first.communicate("\n")
    assert "working" not in second.communicate()[0]
    assert (first.returncode, second.returncode) == (0, 0)


@pytest.mark.parametrize("changed", [None, "source", "text", "settings"])
def test_a_result_is_kept_only_if_it_would_come_out_the_same(stage, changed):
    stage.run(rate=1)
    if changed in ("source", "text"):
        stage.outputs.get(changed, stage.folder / changed).write_text("b")
    stage.as_snakemake_starts_it_again()
    assert ("working" in stage.run(rate=2 if changed == "settings" else 1)) == bool(changed)
    assert stage.outputs["text"].read_text() == ("b" if changed == "source" else "a")
    assert read_json(stage.outputs["record"])["stage"] == "align"


def test_a_result_that_snakemake_deletes_as_the_job_ends_is_not_lost(stage):
    stage.run()
    for path in stage.outputs.values():
        path.unlink()
    assert "working" not in stage.run()
    assert stage.outputs["text"].read_text() == "a"


def test_a_job_whose_code_or_settings_changed_while_it_was_queued_refuses(stage):
    planned = {"request": request_id({"rate": 1}, {}), "code": stage.code}
    write_planned(stage.folder, {}, "", {"record.json": planned})
    assert "settings changed after Snakemake planned it" in stage.run(rate=2)
    stage.script.write_text(STAGE + "CHANGED = 1")
    assert "code changed after Snakemake planned it" in stage.run(rate=1)
    stage.script.write_text(STAGE + "# A remark.")
    assert stage.run(rate=1) == "working\n"


@pytest.mark.parametrize(
    "fault",
    [
        "import torch; torch.empty(2**60, dtype=torch.uint8)",
        "raise RuntimeError('CUDA out of memory. Tried to allocate 2.00 GiB')",
        "bytearray(2**60)",
    ],
)
def test_running_out_of_memory_names_the_settings_to_change(stage, fault):
    output = stage.run(fault)
    assert "Lower compute.align.device_batch_size (now 32), or set compute.align.gradient" in output
    assert "Traceback" not in output
    assert not stage.outputs["record"].exists()


def test_any_other_failure_keeps_its_traceback(stage):
    assert "ZeroDivisionError" in stage.run("1 / 0")
