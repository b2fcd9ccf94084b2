import json
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from command import lowshot
from made_up_run import INTERVALS, REFERENCES, made_up_run, predictions
from scipy import stats
from typer.testing import CliRunner

from lowshot.cli.main import app
from lowshot.core.errors import LowshotError
from lowshot.core.files import read_json_lines, write_json, write_json_lines
from lowshot.metavl.scoring.predictions import read_scored
from lowshot.metavl.scoring.weigh_claims import claims, weigh
from lowshot.metavl.settings import ClaimsJob

DATASETS = ["vqa", "okvqa", "gqa"]


def answered(seed, datasets=DATASETS, shots=(0, 3), count=30):
    draw = random.Random(seed).choices
    outputs = ["Red.", "dark red", "pink", "no", ""]
    return [
        row
        for dataset in datasets
        for each in shots
        for row in predictions(dataset, each, draw(outputs, k=count))
    ]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def toy(tmp_path):
    return made_up_run(tmp_path / "toy", {"metavl": answered(1), "frozen_a": answered(2)})


def printed(*words):
    return CliRunner().invoke(app, ["compare", *map(str, words)], catch_exceptions=False).output


def compared(*words):
    return json.loads(printed(*words, "--json"))


def numbers(*words):
    return [[row[k] for k in ("difference", "low", "high")] for row in compared(*words)["rows"]]


def write(name, rows):
    table = pd.DataFrame(rows)
    if name.endswith(".jsonl"):
        table.to_json(name, orient="records", lines=True)
    elif name.endswith(".xlsx"):
        table.to_excel(name, index=False)
    else:
        table.to_csv(name, index=False)
    return name


def marked(scores, **columns):
    """Lines that score 1 or 0."""
    return [
        {"question_id": n, "prediction": "cat" if right else "dog", "answers": ["cat"]}
        | {name: values[n] for name, values in columns.items()}
        for n, right in enumerate(scores)
    ]


@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.parametrize("scorer", ["authors", "matched", "vqa"])
def test_the_numbers_are_those_of_the_runs_table(tmp_path, seeds, scorer):
    trainings = [[m, *(f"{m}.repeat{n}" for n in range(1, seeds))] for m in ("metavl", "frozen_a")]
    models = {name: answered(name, [*DATASETS, "birds"]) for each in trainings for name in each}
    toy = made_up_run(tmp_path / "toy", models, own=["birds"])
    write_json(toy / "weigh_claims/record.json", {"settings": {"trainings": trainings}})
    margins = {"rivals": 1, "keeps": 1}
    settings = ClaimsJob(**INTERVALS, shots=3, scorer=scorer, margins=margins, trainings=trainings)
    scored = read_scored(toy.glob("score/*/scored.jsonl"))
    papers = {key: rows for key, rows in scored.items() if key[1] != "birds"}
    for claim, other in (("beats_frozen_a", "frozen_a"), ("gains_from_shots", "metavl@0")):
        table = weigh(claims(settings)[claim], papers, settings)["scorers"][scorer]
        cells = [*map(table["datasets"].get, DATASETS), table["overall"]]
        found = numbers("metavl@3", other, "--run", toy, "--metric", scorer)
        assert len(found) == 4 + (scorer != "authors")  # the user's own set comes after the mean
        wanted = [[cell["mean"], cell["low"], cell["high"]] for cell in cells]
        np.testing.assert_allclose(found[:4], wanted, rtol=0, atol=1e-11)


def test_a_part_of_a_run_is_a_baseline_for_the_rest_and_not_for_itself(toy):
    models = numbers("metavl@3", "frozen_a", "--run", toy)
    assert numbers(toy, f"{toy}:frozen_a@3") == models
    assert numbers(toy, "frozen_a", "--run", toy, "--shots", 3) == models
    assert numbers("metavl", "metavl@0", "--run", toy) == numbers(
        "metavl@3", "metavl@0", "--run", toy
    )


def test_the_interval_is_that_of_a_textbooks_matched_pairs():
    """Two surveys of 1,600 people, in Agresti's Categorical Data Analysis: Wald's interval."""
    first = [1] * 794 + [1] * 150 + [0] * 86 + [0] * 570
    second = [1] * 794 + [0] * 150 + [1] * 86 + [0] * 570
    (row,) = compared(write("a.csv", marked(second)), write("b.csv", marked(first)[::-1]))["rows"]
    margin = 1.96 * (150 + 86 - (150 - 86) ** 2 / 1600) ** 0.5 / 1600
    assert (row["a_accuracy"], row["b_accuracy"], row["difference"]) == (0.55, 0.59, -0.04)
    assert [row["low"], row["high"]] == pytest.approx([-0.04 - margin, -0.04 + margin], abs=0.002)
    assert (row["better"], row["paired"], row["resampled"]) == ("B", 1600, "questions")


def test_questions_of_one_image_are_drawn_together_as_scipy_draws_them():
    first, second = np.random.default_rng(0).random((2, 200)) < [[0.6], [0.5]]
    images = [f"COCO_val2014_{n // 4:012}.jpg" for n in range(800)]
    a = write("a.csv", marked(first.repeat(4), image=images))
    ((_, *found),) = numbers(a, write("b.jsonl", marked(second.repeat(4))))
    gaps = first.astype(float) - second
    outside = stats.bootstrap([gaps], np.mean, method="percentile", random_state=0)
    assert found == pytest.approx([*outside.confidence_interval], abs=0.011)


def test_two_runs_are_compared_wherever_both_have_predictions(toy, tmp_path):
    fewer = answered(3, ["vqa", "gqa"], (3, 4), count=24)
    made_up_run(tmp_path / "new", {"metavl": fewer, "other": fewer})
    found = compared("toy", "new")
    assert [(*row["b"].values(), row["paired"], row["only_a"]) for row in found["rows"]] == [
        ("metavl", "vqa", "standard", 3, 24, 6),
        ("metavl", "gqa", "standard", 3, 24, 6),
        ("metavl", "mean", "standard", 3, 48, 12),
    ]
    assert "A: Left out, with nothing to pair them with: 10 ([frozen_a, vqa" in str(found["notes"])
    assert numbers("toy", "new", "--dataset", "gqa") == numbers("toy", "new")[1:2]


def test_files_and_runs_give_the_same_numbers(toy):
    wanted = numbers("toy:metavl", "toy:frozen_a", "--dataset", "vqa", "--shots", 3)
    rows = answered(1)[30:60]
    write_json_lines(toy / "predictions.jsonl", rows)
    result = [{"question_id": row["question_id"], "answer": row["prediction"]} for row in rows]
    (toy / "result.json").write_text(json.dumps(result[::-1]))
    people = [{"answer": each, "answer_id": n} for n, each in enumerate(REFERENCES)]
    known = [{"question_id": row["question_id"], "answers": people} for row in rows]
    (toy / "annotations.json").write_text(json.dumps({"annotations": known}))
    logged = [
        {"doc_id": n, "filtered_resps": [row["prediction"]], "doc": row | {"prediction": None}}
        for n, row in enumerate(rows)
    ]
    unnumbered = [{k: row[k] for k in ("question", "prediction", "answers")} for row in rows]
    for side in (
        ["toy/predictions.jsonl"],
        ["toy/score/metavl/scored.jsonl@3", "--dataset", "vqa"],
        ["toy/result.json", "--annotations", "toy/annotations.json"],
        [write("samples.jsonl", logged)],
        [write("book.xlsx", unnumbered[::-1]), "--dataset", "vqa"],
    ):
        assert numbers(side[0], "toy:frozen_a@3", *side[1:]) == wanted, side


def test_two_columns_of_one_file_are_paired_and_scored_with_its_options():
    file = write("both.csv", [{"new": "Cat.", "old": "cat", "gold": "cat"}] * 40)
    columns = ["--prediction-column", "new", "--prediction-column", "old"]
    words = [file, file, *columns, "--answers-column", "gold"]
    (row,) = compared(*words)["rows"]
    assert (row["difference"], row["better"], row["paired_by"]) == (0, None, "order")
    assert row["low"] < 0 < row["high"]
    assert numbers(*words, "--as-given")[0][0] == -1


def test_runs_that_two_versions_scored_are_scored_again_by_one(toy, tmp_path):
    old = made_up_run(tmp_path / "old", {"metavl": answered(1)}, code="6ea6f14")
    rows = read_json_lines(old / "score/metavl/scored.jsonl")
    harsher = [row | {"scores": dict.fromkeys(row["scores"], 0.0)} for row in rows]
    write_json_lines(old / "score/metavl/scored.jsonl", harsher)
    assert {row[0] for row in numbers(toy, old)} == {0}
    assert "from different code or embedders" in printed(toy, old, "--metric", "matched")


def test_it_says_in_words_what_the_interval_shows_and_what_was_left_out():
    a, b = write("a.csv", marked([1] * 50)), write("b.csv", marked([0, 1] * 20 + [0] * 5)[3:])
    row = printed(a, b).splitlines()[4].split()
    assert row[:4] == ["exact", "100.00", "45.24", "+54.76"]
    assert " ".join(row[7:]) == "42 8 0 excludes zero: A is better"
    assert "excludes zero: B is better" in printed(b, a)
    assert "  includes zero" in printed(a, a)


def test_ids_pair_as_spreadsheets_rewrite_them():
    a = write("a.jsonl", marked([1, 0, 1], question_id=["007", "08", "9"]))
    b = write("b.csv", marked([1, 0, 1], question_id=[7.0, 8.0, 9.0]))
    assert compared(a, b)["rows"][0]["paired"] == 3


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"question": ["Who?", "Why?"]}, r"1 of 2 pairs by id: a.csv, line 3, .*'How\?' and 'Why"),
        ({"answers": [["cat"], ["cow"]]}, r"have the answers \['cat'\] and \['cow'\]"),
        ({"image": ["y.jpg", "x.jpg"]}, "have the images 'x.jpg' and 'y.jpg'"),
        ({"question_id": [7, 8]}, "nothing pairs. a.csv has questions such as '0', and b.csv"),
        ({"question_id": [7, 7], "answers": [["a"], ["b"]]}, "no ids or questions that tell"),
    ],
)
def test_other_questions_are_refused(columns, message):
    a = write("a.csv", marked([1, 0], question=["Who?", "How?"], image=["x.jpg", "y.jpg"]))
    with pytest.raises(LowshotError, match=message):
        printed(a, write("b.csv", marked([1, 0], **columns)))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("metavl frozen_a", "metavl is no file or folder. .* give --run"),
        ("toy:metalv toy", "Did you mean metavl"),
        ("toy:metavl@7 toy", "nothing with shots 7. It has: 0, 3."),
        ("toy toy --dataset gqq", "nothing with dataset gqq. It has: vqa, okvqa, gqa."),
        ("toy toy:metavl --annotations a.json", "are for files"),
        ("toy/score/metavl toy", "is not a run's folder"),
        ("toy far", "nothing pairs: toy has model frozen_a, metavl; .* but far has model x"),
    ],
)
def test_a_wrong_name_gets_one_message(toy, tmp_path, words, message):
    made_up_run(tmp_path / "far", {"x": answered(1)})
    with pytest.raises(LowshotError, match=message):
        printed(*words.split())


def test_it_needs_only_the_plain_installation(toy):
    heavy = ["torch", "snakemake", "lowshot.core.settings", "scipy", "yaml", "jinja2"]
    barred = f"import sys; sys.modules.update(dict.fromkeys({heavy}))"
    code = f"{barred}; from lowshot.cli.main import main; main()"
    words = ["compare", "toy:metavl", "toy/score/frozen_a/scored.jsonl"]
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert "metavl / frozen_a" in done.stdout, done.stderr
    assert "is no file or folder" in lowshot("compare", "x", "y", succeeds=False)
