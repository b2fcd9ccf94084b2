"""`lowshot plan`, beside what the papers state and what a run then does."""

import json
import re

import pytest
from checkout import Checkout

from lowshot.core.files import read_json
from lowshot.pipeline.outlook_text import duration, plan_text


def planned(checkout, *arguments):
    output = checkout.lowshot("plan", *arguments, "--json")
    summary = json.loads(output[output.index("{\n") :])
    return summary, {row["stage"]: row for row in summary["stages"]}


def test_the_papers_scale_is_counted_with_nothing_downloaded(tmp_path):
    checkout = Checkout(tmp_path)
    percents = "[1,2,3,4,5,6,7,8,9,10,13,17,21,25,28,34,40,43,47,50,55,60,65,70,80,85,90,95,100]"
    authors = f"samplesize={{seeds: [0], percentages: {percents}}}"
    summary, stages = planned(checkout, "--no-measure", "--config", authors)
    # The authors' grid, for 200 epochs: 10.73 pools of 540,644 rows in batches of 8.
    assert stages["train_classifier"]["steps"] == pytest.approx(145e6, rel=0.005)
    assert stages["meta_train"]["steps"] == 80_000
    assert stages["meta_train"]["bytes"] == pytest.approx(
        4 * 354_823_168, rel=0.005
    )  # GPT-2 Medium's weights
    assert stages["align"]["steps"] == pytest.approx(5.5 * 8 * 118_287 / 32, abs=6)
    assert stages["predict"]["steps"] == 3 * 5000 * (4 * 4 + 1 + 2)
    assert stages["download"]["bytes"] == pytest.approx(44e9, rel=0.01)
    assert (summary["measured_on"], summary["unknown"], summary["untimed"]) == (None, [], [])
    assert not (tmp_path / "results").exists()


def test_a_laptop_gets_memory_and_hours_for_a_named_card(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.environment = {"CUDA_VISIBLE_DEVICES": ""}
    assert re.search(r"ESTIMATED: .* hours on 8 x H100", checkout.lowshot("plan", "--no-measure"))
    summary, stages = planned(checkout, "metavl", "--card", "A6000", "--gpus", "4")
    # The paper's own meta-training took about 6 hours on such cards.
    assert stages["meta_train"]["longest_hours"][0] < 6 < stages["meta_train"]["longest_hours"][1]
    # What `python -m benchmarks.gpu_memory` adds up for GPT-J, and room for CUDA.
    assert 26.7e9 + 1e9 < stages["align"]["gpu_bytes"] < 40e9
    assert "may not fit" not in plan_text(summary)
    assert "align may not fit" in plan_text(summary | {"card_bytes": 24e9})


def test_one_gpus_config_fits_24_gb_and_a_weekend(tmp_path):
    config = ["--configfile", "config/one-gpu.yaml", "--card", "rtx3090"]
    summary, stages = planned(Checkout(tmp_path), *config)
    assert (summary["gpus"], summary["untimed"]) == (1, [])
    assert summary["hours"][1] < 48
    assert max(row["gpu_bytes"] or 0 for row in stages.values()) < 22e9
    assert {"meta_train", "align", "predict", "train_classifier"} < stages.keys()


def test_it_counts_what_a_run_did_and_sees_what_a_change_reruns(copy):
    results = copy.folder / "results/mini"
    summary, stages = planned(copy, "all", "evidence", "--configfile", copy.write_config())
    assert {row["jobs"] - row["done"] for row in stages.values()} == {0}
    assert stages["predict"]["jobs"] == len([*results.glob("predict/*/*/*/record.json")])
    assert "Jobs: 0 of" in plan_text(summary)

    changes = {"metavl": {"meta_train": {"seed": 5}}, "samplesize": {"training": {"patience": 9}}}
    config = copy.write_config(changes)
    summary, stages = planned(copy, "--configfile", config, "--cores", "2", "--gpus", "0")
    left = {name: row["jobs"] - row["done"] for name, row in stages.items()}
    expected = copy.planned(config=changes)
    assert {name: count for name, count in left.items() if count} == expected
    for stage, files in (
        ("align", "align/metavl*"),
        ("train_classifier", "train_classifier/*/*/*"),
    ):
        steps = [read_json(file)["steps"] for file in results.glob(f"{files}/metrics.json")]
        assert stages[stage]["steps"] == sum(steps)
    timed = [row["device_hours"][1] for row in stages.values() if row["device_hours"]]
    assert len(timed) == 5
    assert sum(timed) / 2 <= summary["hours"][1] * 1.001 <= sum(timed) * 1.002


def test_what_cannot_be_known_yet_is_named_and_not_guessed(tmp_path):
    (tmp_path / "a.yaml").write_text("metavl: {language_models: {large: someone/else}}")
    (tmp_path / "b.yaml").write_text("run: mine")
    config = ["--configfile", "a.yaml", "b.yaml", "--cores", "all"]
    summary, stages = planned(Checkout(tmp_path), "metavl", *config, "--no-measure")
    assert summary["run"] == "mine"
    assert "Left out, as not yet known: the shape of someone/else." in plan_text(summary)
    assert "train_classifier" not in stages


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config", "papres=[metavl]"], "Did you mean papers?"),
        (["--config", "run"], "KEY=VALUE"),
        (["--config", "run=mine", "metavl.align.epochs=1"], '"metavl={align: {epochs: VALUE}}"'),
        (["--configfile", "a.yaml", "--configfile=b.yaml"], "after one --configfile"),
        (["--cores", "0"], "--cores takes a number"),
        (["--configfile", "absent.yaml"], "absent.yaml cannot be read"),
        (["--card", "h10"], "Did you mean"),
        (["figurs"], "figures"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, arguments, message):
    output = Checkout(tmp_path).lowshot("plan", *arguments, succeeds=False)
    assert message in output
    assert "Traceback" not in output


@pytest.mark.parametrize(
    ("hours", "text"),
    [([0.05, 0.05], "3 minutes"), ([5.04, 30], "5 to 30 hours"), ([720, 2400], "30 to 100 days")],
)
def test_a_duration_has_two_digits_and_a_fitting_unit(hours, text):
    assert duration(hours) == text


def test_a_config_that_the_snakefile_loads_is_not_mixed_with_the_default(tmp_path):
    checkout, snakefile = Checkout(tmp_path), tmp_path / "Snakefile"
    snakefile.write_text('configfile: "config/demo.yaml"\n' + snakefile.read_text())
    assert "chooses the run demo by itself" in checkout.lowshot("plan", succeeds=False)
