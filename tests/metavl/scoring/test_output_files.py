"""Other tools' predictions. In every layout, the three outputs score 1, 0.6 and 0."""

import json

import pandas as pd
import pytest

from lowshot.core.errors import LowshotError
from lowshot.metavl.scoring.output_files import read_outputs
from lowshot.metavl.scoring.score_file import LazyMatcher, official_metric, score_lines

OUTPUTS = ["Kite.", "four", "tea"]
ANSWERS = [["kite"] * 10, ["4"] * 2 + ["5"] * 8, ["milk"] * 10]
SCORES = pytest.approx([1, 0.6, 0])
CASES = [*zip((11, 12, 13), OUTPUTS, ANSWERS, strict=True)]


def by_people(answers):
    return [{"answer": each, "answer_id": n} for n, each in enumerate(answers)]


@pytest.fixture
def write(tmp_path):
    def written(content, name="p.jsonl"):
        path = tmp_path / name
        if name.endswith(".xlsx"):
            pd.DataFrame(content).to_excel(path, index=False)
        elif name.endswith(".json"):
            path.write_text(json.dumps(content))
        else:
            path.write_text("".join(json.dumps(row) + "\n" for row in content))
        return path

    return written


def scores(outputs, metric=None, as_given=False, candidates=None):
    match = LazyMatcher(candidates, "")
    return score_lines(outputs, metric or official_metric(outputs), match, as_given)


@pytest.mark.parametrize(
    ("name", "row", "column"),
    [
        ("p.xlsx", lambda n, o, a: {"index": n, "answer": str(a), "prediction": o}, "prediction"),
        ("p.jsonl", lambda n, o, a: {"pred": o, "gt_answers": a}, "pred"),
        (
            "p.jsonl",
            lambda n, o, a: {"doc": {"answers": by_people(a)}, "filtered_resps": [o], "target": 0},
            "filtered_resps",
        ),
        (
            "p.jsonl",
            lambda n, o, a: {"doc_id": n, "target": str(a), "filtered_resps": [[o]]},
            "filtered_resps",
        ),
    ],
)
def test_files_that_hold_their_answers(write, name, row, column):
    outputs = read_outputs(write([row(*case) for case in CASES], name))
    assert (scores(outputs), outputs.columns["outputs"]) == (SCORES, f"`{column}`")


@pytest.mark.parametrize(
    "results",
    [
        [{"question_id": n, "answer": o} for n, o, _ in CASES],
        [{"question_id": str(n), "prompt": "?", "text": o} for n, o, _ in CASES],
        [{"questionId": n, "prediction": o} for n, o, _ in CASES],
        {n: o for n, o, _ in CASES},
        {"logs": [{"doc": {"question_id": n}, "filtered_resps": [o]} for n, o, _ in CASES]},
    ],
)
@pytest.mark.parametrize(
    "wrapped",
    [
        lambda rows: {"info": {}, "annotations": rows},
        lambda rows: {"data": rows},
        lambda rows: {row["question_id"]: {"answers": row["answers"]} for row in rows},
        list,
    ],
)
def test_a_result_file_takes_its_answers_from_the_annotations(write, results, wrapped):
    rows = [{"question_id": n, "answers": by_people(a)} for n, _, a in [(9, "", "x"), *CASES[::-1]]]
    outputs = read_outputs(write(results, "p.json"), write(wrapped(rows), "a.json"))
    assert (scores(outputs), outputs.notes) == (
        SCORES,
        ["Left out, for want of an output: 1 (id 9)."],
    )


@pytest.mark.parametrize("form", ["{}<|im_end|>\n", "</s>{}</s><pad>", "{}<end_of_turn>more"])
def test_an_output_ends_at_its_end_token_unless_it_is_taken_as_given(write, form):
    outputs = read_outputs(
        write([{"prediction": form.format(o), "answers": a} for _, o, a in CASES])
    )
    assert (scores(outputs), scores(outputs, as_given=True)) == (SCORES, [0, 0, 0])


def test_a_repeated_question_counts_once_but_an_images_questions_all_count(write):
    rows = [{"id": n, "prediction": o, "answers": a} for n, o, a in CASES]
    assert scores(read_outputs(write([*rows, rows[0], rows[1] | {"prediction": "5"}]))) == SCORES
    assert scores(read_outputs(write([row | {"id": 1} for row in rows]))) == SCORES
    with pytest.raises(LowshotError, match="every question more than once, and line 4"):
        read_outputs(write([*rows, *(row | {"prediction": "x"} for row in rows)]))


def test_every_answer_can_be_met_exactly(write):
    answers = ["A", "St. Louis", "1,000", "2.0", "Yes ", "+"]
    outputs = read_outputs(write([{"prediction": each, "answer": each} for each in answers]))
    assert scores(outputs) == scores(outputs, "matched") == [1] * 6
    assert scores(read_outputs(write([{"prediction": "the", "answer": "A"}]))) == [0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"prediction": "a", "answers": "a, a, b"}, "several answers in one text"),
        ({"prediction": "a", "answers": "a a a b"}, "several answers in one text"),
        ({"prediction": "a", "answers": {"a": 0.9}}, "is an object"),
        ({"prediction": {"text": "a"}, "answers": ["a"]}, "`prediction` is an object"),
        ({"prediction": ["a", "b"], "answers": ["a"]}, "several outputs"),
        ({"prediction": "a", "target": "a", "label": 3}, "Choose with --answers-column"),
        ({"filtered_resps": ["a"], "target": "answer"}, "with --annotations"),
        ({"question_id": 1, "answer": "a"}, "with --annotations"),
        ({"prediction": "", "answer": "a"}, "has no outputs in `prediction`"),
        ({"answer": "a", "answers": ["a"]}, "with --prediction-column"),
    ],
)
def test_what_no_output_could_match_is_refused(write, row, message):
    with pytest.raises(LowshotError, match=message):
        read_outputs(write([row]))


def test_the_columns_can_be_named(write):
    file = write([{"answer": o, "truth": a, "prediction": "x"} for _, o, a in CASES])
    assert scores(read_outputs(file, None, "answer", "truth")) == SCORES


def test_the_authors_rule_refuses_answers_that_are_no_candidates(write):
    outputs = read_outputs(write([{"prediction": "kite", "answer": "kite"}]))
    with pytest.raises(LowshotError, match="line 1: no output could match 'kite'"):
        scores(outputs, "authors", candidates=["bus"])


def test_the_readers_choices_are_among_the_notes(tmp_path):
    for name, header in (("p.csv", "id,prediction"), ("a.csv", "id,answer")):
        (tmp_path / name).write_text(f"{header}\n1,красная машина", "cp1251")
    note = "The file is not in UTF-8, and was read as windows-1251."
    found = read_outputs(tmp_path / "p.csv", tmp_path / "a.csv")
    assert found.notes == [note, f"{tmp_path / 'a.csv'}: {note}"]


def test_an_images_id_with_another_prompt_is_another_question(write):
    rows = [{"id": 1, "prompt": f"Is it {n}?", "prediction": n, "answer": "a"} for n in "ab"]
    assert len(read_outputs(write(rows)).lines) == 2
