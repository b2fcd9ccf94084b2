import csv
import json

import pytest
from command import lowshot

from lowshot.core.errors import LowshotError
from lowshot.metavl.scoring.score_file import read_candidates


@pytest.fixture
def write(tmp_path):
    def written(rows):
        (tmp_path / "p.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / "p.jsonl"

    return written


def score(file, metric, *options):
    return json.loads(lowshot("score", file, "--metric", metric, "--json", *options))


def test_the_official_cases_are_scored_on_the_text_as_given(shared, write):
    cases = json.loads((shared / "cases" / "vqa_metric_cases.json").read_text())
    assert score(write(cases), "vqa", "--as-given")["scores"] == pytest.approx(
        [c["accuracy"] for c in cases]
    )


@pytest.mark.parametrize(("subset", "accuracy"), [("vqa", 0.3654), ("gqa", 0.3466)])
def test_yes_no_needs_no_candidates(shared, write, subset, accuracy):
    with (shared / "cases" / "metavl_authors" / f"val_{subset}_5000.csv").open() as file:
        rows = [
            {"prediction": "yes no", "answers": [row["answer"]]} for row in csv.DictReader(file)
        ]
    assert score(write(rows), "authors")["accuracy"] == pytest.approx(accuracy)


def test_the_gold_answer_is_the_given_one_or_else_the_commonest(write):
    line = {"prediction": "no", "answers": ["yes", "no", "no"]}
    assert score(write([line, line | {"answer": "yes"}]), "authors")["scores"] == [1, 0]


def test_matching_asks_for_candidates_and_then_uses_them(write, tiny, tmp_path):
    file = write([{"prediction": " RED", "answers": [gold]} for gold in ("red", "blue")])
    assert "Give --candidates" in lowshot("score", file, "--metric", "authors", succeeds=False)
    (tmp_path / "answers.txt").write_text("blue\nred\n")
    options = ["--candidates", tmp_path / "answers.txt", "--embedder", tiny / "embedder"]
    assert score(file, "authors", *options)["scores"] == [1, 0]


def test_ten_answer_accuracy_is_not_applicable_to_fewer(write):
    file = write([{"prediction": "a", "answers": ["a"] * n} for n in (10, 1)])
    message = lowshot("score", file, "--metric", "vqa", succeeds=False)
    assert "line 2: the vqa metric is not applicable" in message


def test_the_answer_has_each_shot_count_and_says_what_it_read(write):
    line = {"question_id": 1, "answers": ["cup"]}
    rows = [line | {"shots": n, "prediction": p} for n, p in [(0, "no"), (3, "Cup."), (3, "Cup.")]]
    assert lowshot("score", write(rows)).splitlines() == [
        "exact: 50.00% on 2 predictions",
        "  0-shot: 0.00% on 1",
        "  3-shot: 100.00% on 1",
        "Read outputs from `prediction`; answers from `answers`; ids from `question_id`.",
        "Left out, as repeats of an earlier question: 1 (line 3).",
    ]


def test_a_list_of_candidates_takes_no_fence_and_no_total(tmp_path):
    (tmp_path / "pasted.txt").write_text("```text\ncafe\u0301\ntotal\n```\n", encoding="utf-8")
    assert read_candidates(tmp_path / "pasted.txt") == ["caf\u00e9", "total"]
    (tmp_path / "counts.csv").write_text("answer,count\nred,3\nblue,2\nTotal,5\n")
    with pytest.raises(LowshotError, match="line 4: this looks like a total"):
        read_candidates(tmp_path / "counts.csv")
