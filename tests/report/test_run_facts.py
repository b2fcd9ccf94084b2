"""What the report says of a run beside its results: costs and deviations."""

import pytest
from configs import ROOT

from lowshot.pipeline.plan import Plan
from lowshot.report.costs import StageCost, costs_by_stage, duration, software


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(stage, seconds, device, gpus, memory=100, commit="a" * 40, torch="2.9"):
    about = {"stage": stage, "seconds": seconds, "device": device, "gpus": ["0"] * gpus}
    made_by = {"git_commit": commit, "python": "3.11", "packages": {"torch": torch}}
    return about | made_by | {"peak_memory_mb": memory}


RECORDS = [
    record("predict", 60, "cpu (fp32)", 1, commit=None, torch="2.10"),
    record("align", 3600, "H100 (bf16, 4 processes)", 4, memory=900),
    record("align", 1800, "A100 (bf16)", 1, commit="b" * 40 + "-dirty"),
]


def test_a_stage_costs_what_its_jobs_did():
    devices = ["A100 (bf16)", "H100 (bf16, 4 processes)"]
    assert costs_by_stage(RECORDS) == [
        StageCost("align", 2, 5400, 3600, 4.5, 900, devices, ["a" * 10, "b" * 10 + "-dirty"]),
        StageCost("predict", 1, 60, 60, 0, 100, ["cpu (fp32)"], ["none"]),
    ]
    assert [*map(duration, (12, 5400, 90_000))] == ["12.0 s", "90.0 min", "25.0 h"]


def test_two_versions_of_a_package_are_both_listed():
    found = software(RECORDS)
    assert (found["torch", "2.9"], found["torch", "2.10"]) == (["align"], ["predict"])


def deviations(**samplesize):
    found = Plan({"samplesize": samplesize}, ROOT).chapters["samplesize"].presentation["deviations"]
    return {each["matter"]: each["run"] for each in found}


def test_the_sample_size_deviations_follow_the_config():
    default = deviations()
    assert {"Encoder", "Early stopping", "Subsets", "Tokeniser"} <= default.keys()
    assert not {"Layers", "Batch", "Learning rate", "IMDB: tokens kept"} & default.keys()
    changed = deviations(
        classifier={"layers": 2}, training={"patience": None}, datasets={"imdb": {"max_tokens": 5}}
    )
    assert changed.items() - default.items() == {("Layers", "2"), ("IMDB: tokens kept", "5")}
    assert default.keys() - changed.keys() == {"Early stopping"}


def test_accuracies_from_a_table_claim_no_training():
    datasets = dict.fromkeys(["imdb", "sst2", "ag_news", "dbpedia"])
    assert [*deviations(datasets=datasets | {"mine": {"accuracies": "m.csv"}})] == ["Saturation"]


def test_the_manual_names_each_of_the_papers_tables_and_figures():
    manual = (ROOT / "docs" / "report.md").read_text()
    stems = [
        f"{paper}_{name}"
        for paper, chapter in Plan({}, ROOT).chapters.items()
        for name, exhibit in chapter.exhibits().items()
        if exhibit.section == "paper"
    ]
    assert len(stems) == 3 + 8 + 6 + 3
    assert [stem for stem in stems if f"/{stem}`" not in manual] == []


def test_every_attempt_counts_with_its_own_gpus():
    attempts = [record("align", 3600, "H100", 4), record("align", 1800, "H100", 1)]
    (cost,) = costs_by_stage([attempts[1] | {"seconds": 5400, "attempts": attempts}])
    assert (cost.seconds, cost.gpu_hours) == (5400, 4.5)
