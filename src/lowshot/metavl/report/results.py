"""MetaVL's small result files, as tables and figures read them."""

from collections.abc import Mapping
from typing import cast

from lowshot.core.files import Json
from lowshot.core.formats import Estimate
from lowshot.metavl.scoring.formats import ClaimsFile, ScoredRun, ScoresFile
from lowshot.metavl.scoring.names import applicable
from lowshot.metavl.settings import Scorer
from lowshot.report.results import Labelled, PageSection, Presentation, Results

SCORER_LABELS = {"authors": "authors' rule", "matched": "matched", "vqa": "official metric"}
OFFICIAL_NOTE = "The official metric is ten-answer VQA accuracy, or else an exact match."

PAPER_QUESTIONS = 5000


class MetaVLPresentation(Presentation):
    datasets: list[Labelled]
    models: list[Labelled]
    released: list[Labelled]
    featured_model: str
    meta_trained: list[str]  # the language models that this run meta-trained
    headline_shots: int
    scorer: Scorer
    deviations: list[dict[str, str]]


def score_in(run: ScoredRun | None, scorer: str) -> Estimate | None:
    """`vqa` stands for the dataset's official metric."""
    return run and run["scores"].get(applicable(scorer, run["scores"]))


def shown_scorers(leading: str) -> list[str]:
    """The two on which verdicts rest."""
    return [*dict.fromkeys([leading, "vqa"])]


class MetaVLResults(Results):
    presented_by = MetaVLPresentation
    presentation: MetaVLPresentation

    def __init__(self, presentation: Json, files: Mapping[str, list[Json]]) -> None:
        super().__init__(presentation, files)
        self.examples, self.floors = files["examples"][0], files["floors"][0]
        self.audit, self.human = files["audit"][0], files["human"][0]
        self.claims = cast(ClaimsFile, files["claims"][0])
        scores = cast(list[ScoresFile], files["scores"])
        # The metrics of each model's alignment.
        self.alignments = {s["model"]: a for s, a in zip(scores, files["alignments"], strict=True)}
        self.runs = {
            (file["model"], run["dataset"], run["shots"]): run
            for file in scores
            for run in file["runs"]
        }
        runs = self.runs.values()
        self.questions = {run["dataset"]: run["scores"]["authors"]["questions"] for run in runs}
        self.scorers = {run["dataset"]: [*run["scores"]] for run in runs}
        self.has_stemmed = any("vqa_stemmed" in scorers for scorers in self.scorers.values())

    @property
    def has_full_data(self) -> bool:
        return {*self.questions.values()} == {PAPER_QUESTIONS}

    def page_sections(self) -> list[PageSection]:
        presentation = self.presentation
        gallery = self.files["gallery"][0] | {
            "labels": {
                "models": {each.key: each.label for each in presentation.models},
                "datasets": {each.key: each.label for each in presentation.datasets},
                "shots": {count: str(count) for count in sorted({key[2] for key in self.runs})},
                "scorers": SCORER_LABELS,
            },
            "asked": self.questions,
            "headline_shots": presentation.headline_shots,
            "scorer": presentation.scorer,
        }
        return [PageSection("gallery", "Predictions", "gallery.html", gallery)]

    def score(self, model: str, dataset: str, shots: int, scorer: str) -> Estimate | None:
        return score_in(self.runs.get((model, dataset, shots)), scorer)

    def judged(self, model: str, dataset: str, shots: int) -> Estimate | None:
        wanted = {"model": model, "dataset": dataset, "shots": shots}.items()
        return next((cell for cell in self.human["cells"] if wanted <= cell.items()), None)

    def shots(self, model: str) -> list[int]:
        return sorted({shots for name, _, shots in self.runs if name == model})

    def headline_models(self) -> list[Labelled]:
        shots = self.presentation.headline_shots
        return [model for model in self.presentation.models if shots in self.shots(model.key)]

    def swept_models(self) -> list[Labelled]:
        """The models that were run at several shot counts, or all if none was.

        As in the paper, the model on half of COCO has Table 3 to itself.
        """
        models = self.presentation.models
        return [
            m for m in models if len(self.shots(m.key)) > 1 and m.key != "metavl_half"
        ] or models
