"""Labelled files, as labelling tools export them."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lowshot.core.errors import LowshotError
from lowshot.labelling import read_labels as module
from lowshot.labelling.read_labels import read_labels
from lowshot.labelling.settings import LabelColumns

CLEAN = {f"text {n}": "spam" if n % 2 else "ham" for n in range(20)}
LATER = [f"later {n}" for n in range(4)]


@pytest.fixture
def read(tmp_path):
    def labels(content, **settings):
        path = tmp_path / "labels"
        if isinstance(content, pa.Table):
            pq.write_table(content, path)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        found, labels.facts = read_labels(path, LabelColumns(**settings))
        return found

    return labels


def csv(*more, first=(), labels=CLEAN):
    return "\n".join(["text,label", *first, *map(",".join, labels.items()), *more])


def studio(*choices, **more):
    result = [{"from_name": "topic", "value": {"choices": [*choices]}}]
    return {"result": result, "was_cancelled": False} | more


@pytest.mark.parametrize(
    "gap", ["", ",[]", ",#N/A", ",#REF!", ",nan", ",NULL", ",\\N", ",<NA>", ",None", ",-1", ",?"]
)
def test_a_missing_label_is_no_class(read, gap):
    assert read(csv(*(text + gap for text in LATER))) == CLEAN
    assert read.facts["unlabelled"] == 4


@pytest.mark.parametrize(
    ("given", "none"),
    [
        (lambda c: {"label": [c]}, {"label": []}),
        (lambda c: {"label": str([c])}, {"label": "[]"}),
        (lambda c: {"label": c}, {}),
        (lambda c: {"label": f"{c}\u200b"}, {"label": "\u200b"}),
        (lambda c: {"label": {"id": 1, "name": c}}, {"label": None}),
        (lambda c: {"meta": {"label": c}}, {"meta": {"label": None}}),
        (lambda c: {"label": c, "answer": "accept"}, {"label": "ham", "answer": "reject"}),
        (lambda c: {"accept": [c], "answer": "accept"}, {"accept": ["ham"], "answer": "ignore"}),
        (lambda c: {"cats": {"ham": 0.0, "spam": 0.0} | {c: 1.0}}, {"cats": {"ham": 0.0}}),
        (lambda c: {"label": ["other", c, c]}, {"label": ["ham", "spam"]}),
        (
            lambda c: {
                "label.responses": [c, "x"],
                "label.responses.status": ["submitted", "draft"],
            },
            {"label.responses": ["ham"], "label.responses.status": ["discarded"]},
        ),
        (lambda c: {"responses": {"label": [{"value": c}]}}, {"responses": {"label": []}}),
        (
            lambda c: {"annotations": [studio(c), studio("x", was_cancelled=True)]},
            {"annotations": [studio("ham", "spam")]},
        ),
    ],
)
@pytest.mark.parametrize("parquet", [False, True])
def test_a_tools_export_gives_the_clean_labels(read, given, none, parquet):
    records = [{"data": {"text": text}} | none for text in LATER]
    records += [{"data": {"text": text}} | given(label) for text, label in CLEAN.items()]
    assert read(pa.Table.from_struct_array(pa.array(records)) if parquet else records) == CLEAN
    left_out = sum(each["rows"] for each in read.facts["read"]["left_out"])
    assert read.facts["unlabelled"] + left_out == 4


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        ("-1 1", "-1 1"),
        ("-2 -1 0 1 2", "-2 -1 0 1 2"),
        ("-1 0 1 2 NA", "0 1 2"),
        ("EU NA none", "EU NA none"),
        ("Mild Severe None", "Mild Severe None"),
        ("+ -", "+ -"),
        ("Sci/Tech R&D C# [deleted]", "Sci/Tech R&D C# [deleted]"),
    ],
)
def test_the_other_labels_say_whether_a_word_is_a_class(read, written, classes):
    labels = {f"text {n}": label for n, label in enumerate(written.split() * 5)}
    assert {*read(csv(labels=labels)).values()} == {*classes.split()}


def test_minus_one_beside_zero_and_one_needs_the_file_or_the_user_to_say(read):
    table = pa.table({"text": [*"abcdef"], "label": [-1, 0, 1] * 2})
    with pytest.raises(LowshotError, match="missing_labels"):
        read(table)
    assert len(read(table, missing_labels=[])) == 6
    assert len(read(table, missing_labels=[-1])) == 4
    features = json.dumps({"info": {"features": {"label": {"_type": "ClassLabel"}}}})
    assert len(read(table.replace_schema_metadata({"huggingface": features}))) == 4


def test_a_bare_na_among_quoted_labels_is_missing(read):
    rows = [f'"{text}","{label}"' for text, label in CLEAN.items()]
    assert read("\n".join(['"text","label"', *rows, '"later",NA'])) == CLEAN


@pytest.mark.parametrize("cell", ["ham#spam", "spam | ham", '"ham, spam"', "['ham' 'spam']"])
def test_rows_with_several_labels_are_left_out_and_named(read, cell):
    assert read(csv(f"both,{cell}")) == CLEAN
    assert read.facts["read"]["left_out"] == [
        {"reason": "with several labels", "rows": 1, "lines": [22]}
    ]


@pytest.mark.parametrize(
    "first",
    [
        ["Your message,Is it spam?"],
        ["Message,Kind", '"{""ImportId"":""1""}","{""ImportId"":""2""}"'],
    ],
)
def test_further_header_rows_are_left_out(read, first):
    assert read(csv(first=first)) == CLEAN


def test_one_of_several_questions_is_read(read):
    mood = {"from_name": "mood", "value": {"choices": ["calm"]}}
    records = [
        {"text": text, "annotations": [{"result": [mood, *studio(label)["result"]]}]}
        for text, label in CLEAN.items()
    ]
    assert read(records, label_column="topic") == CLEAN
    with pytest.raises(LowshotError, match=r"'mood', 'topic'\. Set label_column"):
        read(records)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (csv(first=["first,Ham"]), "line 3: the label 'ham' is 'Ham' on line 2"),
        (csv(first=["Message,Kind"]), "line 2.*second header"),
        (csv(*(f"both {n},ham;spam" for n in range(20))), "20 of 40 rows have several labels"),
        ([{"text": "a", "kind": "b"}], r"\['text', 'kind'\] lacks label"),
        (pa.table({"body": ["a"]}), "lacks text, label"),
        ([{"text": "a", "label": {"from": "x"}}], "line 1: the label is an object"),
    ],
)
def test_a_doubtful_file_is_refused(read, content, message):
    with pytest.raises(LowshotError, match=f"labels.*{message}"):
        read(content)


def test_reading_stops_at_the_limit_which_counts_distinct_labelled_texts(read, monkeypatch):
    monkeypatch.setattr(module, "MAX_TEXTS", 20)
    enough = csv(*LATER, *["text 0,ham"] * 1_000)
    assert read(enough) == CLEAN
    with pytest.raises(LowshotError, match="more than 20 distinct labelled texts"):
        read(enough + '\none more,ham\n"never parsed')


@pytest.mark.parametrize("gap", ["#NV", "#WERT!", "#¡VALOR!", "Err:502", "n.a.", "[nan]", "-999"])
def test_other_programs_marks_for_no_label(read, gap):
    assert read(csv(*(f"{text},{gap}" for text in LATER))) == CLEAN


def test_a_status_withdraws_only_an_annotation(read):
    rows = [(*each, "Validated") for each in CLEAN.items()] + [("late", "ham", "Discarded")]
    for column, more in (("annotation", {}), ("label", {"late": "ham"})):
        assert read([{"text": t, column: c, "status": s} for t, c, s in rows]) == CLEAN | more
    assert read.facts["read"]["unused"] == ["status"]


def test_only_the_default_label_column_has_stand_ins(read):
    rows = [{"text": text, "labels": [label]} for text, label in CLEAN.items()]
    assert read(rows) == CLEAN
    with pytest.raises(LowshotError, match="lacks team"):
        read([{"text": "a", "accept": "yes"}], label_column="team")
