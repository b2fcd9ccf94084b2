"""A run's small result files, as tables and figures read them."""

from lowshot.core.files import Json, read_json
from lowshot.core.job import Job
from lowshot.report.settings import (
    Labelled,
    MetaVLPresentation,
    Presentation,
    SampleSizePresentation,
)

NOT_RUN, NOT_JUDGED = "not run", "not judged"
SCORER_LABELS = {"authors": "authors' rule", "matched": "matched", "vqa": "official metric"}

# A full-scale config can still be pointed at a sample of the data; these sizes tell.
_PAPER_QUESTIONS = 5000
_PAPER_POOLS = {"imdb": 17_500, "sst2": 47_144, "ag_news": 84_000, "dbpedia": 392_000}


def label_of(entries: list[Labelled], key: str) -> str:
    return next((entry.label for entry in entries if entry.key == key), key)


def _at_paper_scale(presentation: Presentation, full_data: bool) -> bool:
    return presentation.paper_settings and full_data and not presentation.generated_data


def _run_note(presentation: Presentation, at_paper_scale: bool) -> str:
    parts = [f"Run: {presentation.run}."]
    if presentation.generated_data:
        parts.append("Its data is generated.")
    if not at_paper_scale:
        parts.append("Not at the paper's scale or settings.")
    return " ".join(parts)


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
        self.at_paper_scale = _at_paper_scale(presentation, full_data)
        self.run_note = _run_note(presentation, self.at_paper_scale)

    def score(self, model: str, dataset: str, shots: int, scorer: str) -> Json | None:
        return self._scores.get((model, dataset, shots, scorer))

    def shots(self, model: str) -> list[int]:
        return sorted({shots for name, _, shots, _ in self._scores if name == model})

    def swept_models(self) -> list[Labelled]:
        """The models that were run at several shot counts, or all if none was."""
        models = self.presentation.models
        return [model for model in models if len(self.shots(model.key)) > 1] or models


class SampleSizeResults:
    def __init__(self, presentation: SampleSizePresentation, fits: list[Json]) -> None:
        self.presentation = presentation
        self.datasets = {file["dataset"]: file for file in fits}
        full_data = all(f["pool_size"] == _PAPER_POOLS.get(f["dataset"]) for f in fits)
        self.at_paper_scale = _at_paper_scale(presentation, full_data)
        self.run_note = _run_note(presentation, self.at_paper_scale)

    def fit(self, dataset: str, pilot: str, function: str, optimizer: str, weighted: bool) -> Json:
        wanted = {
            "pilot": pilot,
            "function": function,
            "optimizer": optimizer,
            "weighted": weighted,
        }
        fits: list[Json] = self.datasets[dataset]["fits"]
        return next(fit for fit in fits if wanted.items() <= fit.items())

    def ensemble(self, dataset: str, pilot: str) -> Json:
        """The paper's method: the summed function, by unweighted gradient descent."""
        return self.fit(dataset, pilot, "ENSEMBLE", "gradient_descent", weighted=False)


def read_results(job: Job) -> dict[str, MetaVLResults | SampleSizeResults]:
    """The results of each paper that the job's settings present."""

    def read(name: str) -> list[Json]:
        return [read_json(path) for path in job.inputs[name]]

    papers: dict[str, MetaVLResults | SampleSizeResults] = {}
    if settings := job.settings.get("metavl"):
        papers["metavl"] = MetaVLResults(
            MetaVLPresentation(**settings), read("scores"), read("alignments"), *read("examples")
        )
    if settings := job.settings.get("samplesize"):
        papers["samplesize"] = SampleSizeResults(SampleSizePresentation(**settings), read("fits"))
    return papers
