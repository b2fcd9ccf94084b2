"""The small result files of the target `evidence`, as tables and figures read them."""

from lowshot.core.files import Json, read_json
from lowshot.core.job import Job
from lowshot.metavl.settings import Scorer
from lowshot.report.metavl_results import PAPER_QUESTIONS
from lowshot.report.presentation import at_paper_scale, run_note
from lowshot.report.settings import Labelled, Presentation

STANDARD = Labelled(key="standard", label="Standard")


class EvidencePresentation(Presentation):
    models: list[Labelled]
    conditions: list[Labelled]
    seeds: list[str]  # the conditions that differ from the standard one in their seed alone
    scorer: Scorer


class EvidenceResults:
    def __init__(
        self, presentation: EvidencePresentation, scores: list[Json], text: list[Json]
    ) -> None:
        self.presentation, self.text = presentation, text
        self.runs = {
            (file["model"], run["dataset"], run["shots"], run["condition"]): run
            for file in scores
            for run in file["runs"]
        }
        counts = {run["scores"]["authors"]["questions"] for run in self.runs.values()}
        self.at_paper_scale = at_paper_scale(presentation, counts <= {PAPER_QUESTIONS})
        self.run_note = run_note(presentation, self.at_paper_scale)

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


def read_evidence(job: Job) -> EvidenceResults:
    def read(name: str) -> list[Json]:
        return [*map(read_json, job.inputs.get(name, []))]

    presentation = EvidencePresentation(**job.settings["evidence"])
    return EvidenceResults(presentation, read("standard") + read("conditions"), read("text"))
