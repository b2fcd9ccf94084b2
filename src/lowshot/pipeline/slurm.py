"""What Snakemake's Slurm plugin leaves undone."""

import logging
import re
import subprocess
import threading
import time
from pathlib import Path

_LISTING = ["squeue", "--me", "--noheader", "--states=PREEMPTED", "--format=%i|%k|%Z"]
_REFUSED = re.compile(r"sbatch failed.*?The error message was '(.*?)'\.\n", re.DOTALL)


def _preempted(folder: Path) -> set[str]:
    """The ids of such jobs that the plugin has sent from this folder."""
    listed = subprocess.run(_LISTING, capture_output=True, text=True).stdout
    rows = re.findall(r"^(\d+)\|rule_.*?\|(.*)$", listed, re.MULTILINE)
    return {id_ for id_, sent_from in rows if Path(sent_from).resolve() == folder.resolve()}


def requeue_preempted(folder: Path, every_seconds: float, log: logging.Logger) -> None:
    """From now on. Some sites cancel the jobs that they preempt, and the plugin waits for ever."""
    earlier = _preempted(folder)

    def watch() -> None:
        while True:
            time.sleep(every_seconds)
            for job in sorted(_preempted(folder) - earlier):
                asked = subprocess.run(["scontrol", "requeue", job], capture_output=True, text=True)
                if asked.returncode:
                    earlier.add(job)
                    log.error(
                        f"Slurm's job {job} was preempted, and cannot be queued again "
                        f"({asked.stderr.strip()}). Start Snakemake again to resume it."
                    )
                else:
                    log.warning(f"Slurm's job {job} was preempted, and is queued again.")

    threading.Thread(target=watch, daemon=True).start()


class Refusals(logging.Filter):
    """Notes why `sbatch` refused a job, which Snakemake only logs. By Snakemake's job id."""

    def __init__(self) -> None:
        super().__init__()
        self.reasons: dict[object, str] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        said = f"{record.msg} {getattr(record, 'rule_msg', '')}"
        if found := _REFUSED.search(said):
            self.reasons[getattr(record, "jobid", None)] = " ".join(found[1].split())
        return True
