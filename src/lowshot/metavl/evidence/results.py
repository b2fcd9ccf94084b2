"""The small result files of the target `evidence`, as tables and figures read them."""

from collections.abc import Mapping
from typing import cast

from lowshot.core.files import Json
from lowshot.metavl.report.results import PAPER_QUESTIONS
from lowshot.metavl.scoring.formats import ScoresFile
from lowshot.metavl.settings import Scorer
from lowshot.report.results import Labelled, Presentation, Results

STANDARD = Labelled(key="standard", label="Standard")


class EvidencePresentation(Presentation):
    datasets: list[Labelled]
    models: list[Labelled]
    conditions: list[Labelled]
    seeds: list[str]  # the conditions that differ from the standard one in their seed alone
    language_models: list[str]  # those that are tested on the text tasks
    scorer: Scorer


class EvidenceResults(Results):
    presented_by = EvidencePresentation
    presentation: EvidencePresentation

    def __init__(self, presentation: Json, files: Mapping[str, list[Json]]) -> None:
        super().__init__(presentation, files)
        self.text = files.get("text", [])
        scores = cast(list[ScoresFile], [*files.get("standard", []), *files.get("conditions", [])])
        self.runs = {
            (file["model"], run["dataset"], run["shots"], run["condition"]): run
            for file in scores
            for run in file["runs"]
        }

    @property
    def has_full_data(self) -> bool:
        return all(
            r["scores"]["authors"]["questions"] == PAPER_QUESTIONS for r in self.runs.values()
        )

    def matrix(self) -> list[tuple[Labelled, Labelled, int]]:
        """Each (dataset, model, shots) that has further conditions."""
        further = sorted({key[:3] for key in self.runs if key[3] != STANDARD.key})
        return [
            (dataset, model, key[2])
            for dataset in self.presentation.datasets
            for model in self.presentation.models
            for key in further
            if key[:2] == (model.key, dataset.key)
        ]
