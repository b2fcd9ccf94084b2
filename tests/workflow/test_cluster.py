"""The cluster profiles: against a real Slurm on loopback, and against stand-ins for PBS."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from checkout import Checkout
from miniature import miniature, one_curve

from lowshot.core.files import read_json
from lowshot.pipeline.config import merged

QUICK = ["--seconds-between-status-checks", "1", "--latency-wait", "2"]
SLURM = ["--profile", "profiles/slurm", "--slurm-status-command", "squeue", *QUICK]
SLURM += ["--slurm-init-seconds-before-status-checks", "1"]


def with_commands(folder, **scripts):
    """An environment in which these shell scripts are commands."""
    (folder / "bin").mkdir()
    for name, text in scripts.items():
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / "bin" / name).chmod(0o755)
    return {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}


@pytest.fixture
def slurm():
    """The start of a command that runs beside Slurm, and then lists its jobs."""
    if missing := [
        name for name in ("slurmctld", "slurmd", "munged", "ip") if not shutil.which(name)
    ]:
        pytest.skip(f"Slurm's test needs {', '.join(missing)}")
    if os.geteuid() or subprocess.run(["unshare", "--net", "true"]).returncode:
        pytest.skip("Slurm's test needs root, with the right to make a network namespace")
    script = Path(__file__).with_name("with_slurm.sh")
    return ["unshare", "--net", "bash", script, "sh", "-c", '"$@" && scontrol -o show job', "sh"]


def test_slurm_gets_the_requests_and_jobs_see_their_own_gpus(slurm, tmp_path, tiny, archives):
    changes = {
        "data_root": str(archives),
        "metavl": {
            "models": dict.fromkeys(["frozen_a", "frozen_b", "metavl_half"]),
            "datasets": {"gqa": None},
        },
        "compute": {"meta_train": {"gpus": 2, "threads": 2, "mem_mb": 3000, "runtime": 20}},
    }
    checkout = Checkout(tmp_path, merged(miniature(tiny), changes), sys.executable)
    results = Path("results/mini")
    trained = results / "meta_train/base/record.json"
    classifiers = [results / f"train_classifier/imdb/{n}/0/record.json" for n in (10, 50, 100)]
    checkout.snakemake(trained, *classifiers, "--omit-from", "meta_train", "train_classifier")

    assert "lower compute.meta_train.gpus" in checkout.snakemake(
        trained, *SLURM, "--resources", "gpu=1", cores=None, under=slurm, succeeds=False
    )
    # The array's first task ends last, as the one with the most data would.
    others = "[ $(find results/mini/train_classifier -name record.json | wc -l) = 2 ]"
    slow = f'[ "$SLURM_ARRAY_TASK_ID" != 1 ] || {{ until {others}; do sleep 1; done; sleep 5; }}'
    checkout.environment = with_commands(tmp_path, **{"nvidia-smi": slow})
    table = results / "fit_published/imdb/fits.json"
    in_two = ["--slurm-array-limit", "2"]
    output = checkout.snakemake(
        trained, *classifiers, table, *SLURM, *in_two, cores=None, under=slurm
    )

    jobs = [
        dict(re.findall(r"(\S+?)=(\S*)", line)) for line in re.findall("^JobId=.*", output, re.M)
    ]
    assert [job["JobState"] for job in jobs] == ["COMPLETED"] * 4
    (meta,) = [job for job in jobs if "ArrayTaskId" not in job]
    assert meta["Comment"].startswith("rule_meta_train")
    asked = [
        meta[key] for key in ("TresPerJob", "NumNodes", "NumCPUs", "MinMemoryNode", "TimeLimit")
    ]
    assert asked == ["gres:gpu:2", "1", "2", "3000M", "00:20:00"]
    assert {job["TresPerJob"] for job in jobs if job is not meta} == {"gres:gpu:1"}
    records = [read_json(tmp_path / path) for path in (trained, *classifiers)]
    assert "2 processes" in records[0]["device"]
    assert [len(record["gpus"]) for record in records] == [2, 1, 1, 1]
    assert (tmp_path / table).exists()  # made on the login node


def test_a_retry_asks_the_generic_cluster_for_more_up_to_the_limit(tmp_path, tiny, archives):
    limits = {"max_mem_mb": 2500, "train_classifier": {"mem_mb": 1000, "runtime": 10}}
    config = merged(one_curve(tiny, archives), {"compute": limits})
    checkout = Checkout(tmp_path, config, sys.executable)
    checkout.snakemake("results/mini/prepare_texts/imdb/texts.parquet")
    checkout.environment = with_commands(
        tmp_path,
        # The first two jobs are killed before they start.
        qsub="""echo "$@" >> asked; id=$(wc -l < asked); for script; do :; done
            [ $id -gt 2 ] && sh "$script" > /dev/null 2>&1; echo $? > status.$id; echo $id""",
        qstat='printf "job_state = F\\nExit_status = %s\\n" $(cat status.$3)',
    )
    target = "results/mini/train_classifier/imdb/10/0/metrics.json"
    checkout.snakemake(target, "--profile", "profiles/cluster", *QUICK, cores=None)
    asked = re.findall(r"mem=(\d+)mb:ngpus=1 -l walltime=(\d+)", (tmp_path / "asked").read_text())
    assert asked == [("1000", "600"), ("2000", "1200"), ("2500", "1800")]
    assert (tmp_path / target).exists()
