import csv
import io

import pytest

from lowshot.report.comparison import status
from lowshot.report.figures import metavl_figure3, metavl_figure5, metavl_figure8
from lowshot.report.metavl_results import MetaVLPresentation, MetaVLResults
from lowshot.report.metavl_tables import table1
from lowshot.report.table import Cell, Column, Row, Table
from lowshot.report.table_formats import as_csv, as_latex, as_markdown

HOSTILE = Table(
    "50% of <b>",
    ("Model",),
    [Column("a", "a|b")],
    [Row("r", ("=1+$x_1$ & *y*",), [Cell("-0.5", -0.5)])],
    "Run: r.",
)


def results(questions=5000, paper_settings=True, generated_data=False, official="vqa"):
    presentation = MetaVLPresentation(
        run="r",
        generated_data=generated_data,
        paper_settings=paper_settings,
        datasets=[{"key": "vqa", "label": "VQA"}],
        models=[{"key": "metavl", "label": "MetaVL"}],
        featured_model="metavl",
        headline_shots=3,
        scorer="authors",
        deviations=[],
    )
    scores = {
        scorer: {"mean": mean, "low": 0.2, "high": 0.4, "questions": questions}
        for scorer, mean in (("authors", 0.3312), ("matched", 0.25), (official, 0.2))
    }
    runs = [{"dataset": "vqa", "shots": 3, "scores": scores}]
    kinds = {"successes": [], "failures": [], "accepted": [], "disputed": []}
    summaries = dict.fromkeys(["floors", "claims", "audit"]) | {
        "examples": {"datasets": {"vqa": kinds}},
        "human": {"cells": [], "agreement": None},
    }
    alignment = {"language_model_parameters": 354_823_168}
    return MetaVLResults(presentation, [{"model": "metavl", "runs": runs}], [alignment], summaries)


def test_without_ten_answers_an_exact_match_has_its_own_row():
    assert [(row[0], row[-1]) for row in table1(results(official="exact")).body[3:5]] == [
        ("Automatic: VQA accuracy", "not applicable"),
        ("Automatic: exact match", "20.00"),
    ]


def test_each_cell_holds_its_own_result_or_says_why_not():
    assert table1(results()).body == [
        ["LM size", "millions", "not run", "not run", "355"],
        ["Automatic: authors' rule", "VQA", "not run", "not run", "33.12"],
        ["Automatic: matched", "VQA", "not run", "not run", "25.00"],
        ["Automatic: VQA accuracy", "VQA", "not run", "not run", "20.00"],
        ["Human", "VQA", "not judged", "not judged", "not judged"],
    ]


def test_a_run_says_when_it_is_not_the_papers():
    assert results().run_note == "Run: r."
    for other in ({"questions": 634}, {"paper_settings": False}, {"generated_data": True}):
        assert "Not at the paper's scale" in results(**other).run_note
    assert "generated" in results(generated_data=True).run_note


@pytest.mark.parametrize("figure", [metavl_figure3, metavl_figure5, metavl_figure8])
def test_a_figure_with_no_fitting_example_says_so(figure):
    (axes,) = figure.draw(results()).axes
    assert any(text.get_text().startswith("No example") for text in axes.texts)
    assert not axes.images


@pytest.mark.parametrize(
    ("cell", "at_paper_scale", "expected"),
    [
        (Cell("32", 32, 31, 33.5), True, "agrees"),
        (Cell("32", 32, 31, 33), True, "differs"),
        (Cell("31", 31), True, "agrees"),
        (Cell("20", 20), True, "differs"),
        (Cell("not reached"), True, "differs"),
        (Cell("33.12", 33.12), False, "not comparable"),
        (Cell("not judged"), True, "not judged"),
        (None, True, "not run"),
    ],
)
def test_the_status_of_a_published_cell(cell, at_paper_scale, expected):
    assert status(33.12, cell, at_paper_scale) == expected


def test_labels_stay_text_in_every_format():
    assert [*csv.reader(io.StringIO(as_csv(HOSTILE)))][1] == ["'=1+$x_1$ & *y*", "-0.5", "Run: r."]
    assert r"=1+\$x\_1\$ \& {*}y{*} & -0.5" in as_latex(HOSTILE)
    assert r"50\% of \textless{}b\textgreater{}" in as_latex(HOSTILE)
    for escaped in (r"=1+\$x_1\$ \& \*y\*", r"a\|b", r"\<b\>"):
        assert escaped in as_markdown(HOSTILE)
