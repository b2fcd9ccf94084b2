"""The tables of MetaVL's claims."""

from typing import NamedTuple

from lowshot.core.formats import Estimate
from lowshot.metavl.report.results import (
    OFFICIAL_NOTE,
    SCORER_LABELS,
    MetaVLResults,
    shown_scorers,
)
from lowshot.metavl.scoring.formats import ClaimResult
from lowshot.report.estimates import INTERVALS_NOTE, interval_cell
from lowshot.report.exhibit import report_table
from lowshot.report.results import NOT_RUN
from lowshot.report.table import Cell, Column, Row, Table


class Wording(NamedTuple):
    claim: str
    difference: str


WORDINGS = {
    "beats_frozen_a": Wording("MetaVL beats Frozen_A", "MetaVL - Frozen_A"),
    "rivals_frozen_b": Wording("It rivals Frozen_B", "MetaVL - Frozen_B"),
    "gains_from_shots": Wording("It gains from shots", "MetaVL's gain"),
    "adapters_hurt": Wording("Adapters hurt that gain", "gain without - gain with"),
    "half_keeps_accuracy": Wording("Half of COCO keeps the accuracy", "half - whole"),
    "half_keeps_ability": Wording("Half of COCO keeps the ability", "gain with half"),
    "gains_more_than_frozen_a": Wording(
        "Our own test: it gains more than Frozen_A", "its gain - Frozen_A's"
    ),
}


def overall(claim: ClaimResult, scorer: str) -> Estimate | None:
    return claim["scorers"][scorer]["overall"] if claim["scorers"] else None


def _notes(results: MetaVLResults) -> list[str]:
    shots, found = results.claims["shots"], results.claims["claims"]
    seeds = {key: count for key, claim in found.items() if (count := claim.get("seeds", 1)) > 1}
    luck = "Each model was trained once, so they leave out the luck of training."
    if seeds:
        listed = ", ".join(f"“{WORDINGS[key].claim}”" for key in seeds)
        luck = (
            f"These claims rest on {max(seeds.values())} training seeds, whose spread their "
            f"intervals cover too: {listed}. The others rest on one."
        )
    return [
        f"Differences are paired by question, in points, at {shots} shots; a gain is from 0 to "
        f"{shots} shots.",
        INTERVALS_NOTE,
        luck,
        OFFICIAL_NOTE,
    ]


@report_table("Claims and verdicts", section="verdicts")
def claims(results: MetaVLResults) -> Table:
    scorers = shown_scorers(results.presentation.scorer)
    rows = [
        Row(
            key,
            (WORDINGS[key].claim,),
            [
                Cell(claim["verdict"]),
                Cell(f"{WORDINGS[key].difference} > {100 * claim['threshold']:zg}"),
                *(interval_cell(overall(claim, scorer), signed=True) for scorer in scorers),
            ],
        )
        for key, claim in results.claims["claims"].items()
    ]
    columns = [Column("verdict", "Verdict", prose=True), Column("test", "Test", prose=True)]
    columns += [Column(scorer, SCORER_LABELS[scorer].capitalize()) for scorer in scorers]
    caption = "The paper's claims, and this run's verdicts, on the mean over its datasets."
    if not results.at_paper_scale:
        caption += " The verdicts speak of this run only: the paper's claims were not tested."
    rule = (
        "A claim is supported if every interval in its row passes the test, contradicted if every "
        "one fails it wholly, and otherwise undecided."
    )
    return Table(caption, ("Claim",), columns, rows, results.run_note, [rule, *_notes(results)])


@report_table("The claims by dataset")
def differences(results: MetaVLResults) -> Table:
    datasets, rows = results.presentation.datasets, []
    for key, claim in results.claims["claims"].items():
        for scorer, label in SCORER_LABELS.items():
            cells = [Cell(NOT_RUN)] * (len(datasets) + 2)
            if found := claim["scorers"].get(scorer):
                estimates = [*(found["datasets"].get(d.key) for d in datasets), found["overall"]]
                cells = [
                    *(interval_cell(e, signed=True) for e in estimates),
                    Cell(found["verdict"]),
                ]
            rows.append(Row(f"{key}/{scorer}", (WORDINGS[key].claim, label), cells))
    columns = [Column(dataset.key, dataset.label) for dataset in datasets]
    columns += [Column("/mean", "Mean"), Column("/verdict", "By this scorer", prose=True)]
    caption = "The difference behind each claim, by dataset and scorer."
    return Table(caption, ("Claim", "Scorer"), columns, rows, results.run_note, _notes(results))
