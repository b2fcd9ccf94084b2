"""The real stages, killed at several points and started again."""

import pytest
from stages import Again

JOBS = {
    "meta_train/base": {"steps": 5},
    "align/metavl_half": {"align": {"epochs": 4, "validate_every_steps": 2}},
    "train_classifier/imdb/50/0": {},
    "predict/metavl/vqa/standard": {"temperature": 0.5},
}


@pytest.fixture(scope="module", params=JOBS)
def job(request):
    return request.param


@pytest.fixture(scope="module")
def uninterrupted(run, job, tmp_path_factory):
    again = Again(run, job, tmp_path_factory.mktemp("straight"), JOBS[job], checkpoint_minutes=60)
    again.run()
    return again.results


@pytest.mark.parametrize(
    ("faults", "minutes"),
    [
        ([("kill in step", 1), ("kill in step", 3), ("kill in checkpoint", 2)], 0),
        ([("terminate in step", 2), ("kill in step", 2)], 60),
        ([("kill in result", 1)], 0),
    ],
    ids=["killed, in mid-write too", "terminated", "killed at the end"],
)
def test_it_ends_with_the_same_bytes(run, job, uninterrupted, tmp_path, faults, minutes):
    again = Again(run, job, tmp_path, JOBS[job], checkpoint_minutes=minutes)
    for fault in faults:
        again.run(fault)
    assert "Resuming after" in again.run()
    assert again.results == uninterrupted
    assert not [*tmp_path.rglob(".[0-9]*"), *tmp_path.glob("checkpoint.pt")]


def test_a_checkpoint_of_other_settings_is_not_resumed(run, job, uninterrupted, tmp_path):
    other = Again(run, job, tmp_path, JOBS[job])
    other.job.settings.get("align", other.job.settings)["seed"] += 1
    other.run(("kill in step", 3))
    again = Again(run, job, tmp_path, JOBS[job])
    assert "Resuming" not in again.run()
    assert again.results == uninterrupted


@pytest.mark.parametrize("minutes", [0, 60], ids=["at a checkpoint", "at the result"])
def test_a_full_disk_leaves_no_half_result(run, tmp_path, minutes):
    again = Again(run, "meta_train/base", tmp_path, checkpoint_minutes=minutes)
    log = again.run(("disk full at", 10_000))
    assert "Free some space" in log
    assert "Traceback" not in log
    assert {path.name for path in tmp_path.iterdir()} <= {"log", ".record.json.job"}
