"""MetaVL's small result files, as tables and figures read them."""

from lowshot.core.files import Json, read_json
from lowshot.core.job import Job
from lowshot.metavl.settings import Scorer
from lowshot.report.presentation import at_paper_scale, run_note
from lowshot.report.settings import Labelled, Presentation

SCORER_LABELS = {"authors": "authors' rule", "matched": "matched", "vqa": "official metric"}

# A full-scale config can still be pointed at a sample of the data; this size tells.
_PAPER_QUESTIONS = 5000


class MetaVLPresentation(Presentation):
    models: list[Labelled]
    featured_model: str
    headline_shots: int
    scorer: Scorer


class MetaVLResults:
    def __init__(
        self,
        presentation: MetaVLPresentation,
        scores: list[Json],
        alignments: list[Json],
        examples: Json,
    ) -> None:
        """`alignments` are in the order of `scores`."""
        self.presentation, self.examples = presentation, examples
        self.alignments = {s["model"]: a for s, a in zip(scores, alignments, strict=True)}
        self._scores = {
            (file["model"], entry["dataset"], entry["shots"], entry["scorer"]): entry
            for file in scores
            for entry in file["scores"]
        }
        self.questions = {e["dataset"]: e["questions"] for e in self._scores.values()}
        self.without_ten_answers = {
            entry["dataset"] for entry in self._scores.values() if not entry["ten_answers"]
        }
        full_data = {*self.questions.values()} == {_PAPER_QUESTIONS}
        self.at_paper_scale = at_paper_scale(presentation, full_data)
        self.run_note = run_note(presentation, self.at_paper_scale)

    def score(self, model: str, dataset: str, shots: int, scorer: str) -> Json | None:
        return self._scores.get((model, dataset, shots, scorer))

    def shots(self, model: str) -> list[int]:
        return sorted({shots for name, _, shots, _ in self._scores if name == model})

    def swept_models(self) -> list[Labelled]:
        """The models that were run at several shot counts, or all if none was."""
        models = self.presentation.models
        return [model for model in models if len(self.shots(model.key)) > 1] or models


def read_metavl(job: Job) -> MetaVLResults:
    def read(name: str) -> list[Json]:
        return [read_json(path) for path in job.inputs[name]]

    presentation = MetaVLPresentation(**job.settings["metavl"])
    return MetaVLResults(presentation, read("scores"), read("alignments"), *read("examples"))
