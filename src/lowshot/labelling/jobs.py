"""The study of a user's own labels, and the jobs of its target `forecast`."""

from collections.abc import Collection, Mapping
from typing import ClassVar

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.planned_job import PlannedJob
from lowshot.forecaster.model import LEARNT
from lowshot.labelling.config import LabellingConfig
from lowshot.labelling.settings import FineTuning, ForecastQuestions, LabelColumns, Linear
from lowshot.pipeline.entries import narrowed, plain
from lowshot.pipeline.settings import Budget, ClassifierBudget
from lowshot.pipeline.study import Study, Workspace, stage
from lowshot.pipeline.user_file import reading_file

_NO_DATASET = """the target `forecast` needs a labelled file, and the config lists none. Save this \
as mine.yaml, with your file and columns, and add `--configfile mine.yaml`:

forecast:
  datasets:
    tickets: {file: tickets.csv, text_columns: [text], label_column: label}"""


class Labelling(Study[LabellingConfig]):
    name, key, section = "labelling", "forecast", LabellingConfig
    is_paper = False
    budgets: ClassVar = {
        "embed_texts": Budget,
        "train_encoder": Budget,
        "train_scratch": ClassifierBudget,
    }

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.steps, self.seeds = range(1, self.config.sizes.count + 1), self.config.seeds

    def checked_datasets(self) -> list[str]:
        """The datasets, once their files and models are found."""
        if not self.config.datasets:
            raise LowshotError(_NO_DATASET)
        for dataset in self.config.datasets:
            self.prepare_labels(dataset)
        self.manifests()
        return [*self.config.datasets]

    def known_names(self, stage: str) -> Mapping[str, Collection[str]]:
        return {"dataset": self.checked_datasets()}

    def manifests(self) -> list[str]:
        return [self.model(name) for name in self.config.datasets if self._model_name(name)]

    def classifier(self, dataset: str) -> str:
        return self.config.datasets[dataset].classifier

    def _model_name(self, dataset: str) -> str | None:
        models = {"embeddings": self.config.embeddings.model, "encoder": self.config.encoder.model}
        return models.get(self.classifier(dataset))

    def model(self, dataset: str) -> str:
        # An encoder needs the same files as an embedder, so a model that is both is fetched once.
        return self.workspace.pretrained.manifest("embedder", str(self._model_name(dataset)))

    @stage(protected=True)
    def prepare_labels(self, dataset: str) -> PlannedJob:
        entry = self.config.datasets[dataset]
        settings = {
            "columns": plain(narrowed(entry, LabelColumns)),
            "test": plain(self.config.test),
        }
        key = f"forecast.datasets.{dataset}.file"
        return reading_file(PlannedJob(settings), entry.file, key, self.workspace.origins.stamps)

    @stage(protected=True)
    def embed_texts(self, dataset: str) -> PlannedJob:
        return PlannedJob({"max_tokens": self.config.datasets[dataset].max_tokens})

    @stage(protected=True)
    def train_linear(self, dataset: str) -> PlannedJob:
        linear = plain(narrowed(self.config.embeddings, Linear))
        return PlannedJob(linear | {"sizes": plain(self.config.sizes), "seeds": self.seeds})

    def _one_size(self, dataset: str, step: str, seed: str) -> Json:
        return {
            "sizes": plain(self.config.sizes),
            "step": int(step),
            "seed": int(seed),
            "max_tokens": self.config.datasets[dataset].max_tokens,
        }

    @stage(protected=True)
    def train_encoder(self, dataset: str, step: str, seed: str) -> PlannedJob:
        tuning = plain(narrowed(self.config.encoder, FineTuning))
        return PlannedJob(self._one_size(dataset, step, seed) | tuning)

    @stage(protected=True)
    def train_scratch(self, dataset: str, step: str, seed: str) -> PlannedJob:
        shared = {"classifier", "training", "vocabulary_size", "lowercase"}
        paper = self.workspace.config.samplesize.model_dump(mode="json", include=shared)
        paper |= plain(self.config.paper)
        return PlannedJob(self._one_size(dataset, step, seed) | paper)

    @stage(draws=True)
    def write_forecast(self, dataset: str) -> PlannedJob:
        entry = self.config.datasets[dataset]
        about = {
            "run": self.workspace.config.run,
            "dataset": dataset,
            "label": entry.label or dataset,
            "classifier": entry.classifier,
            "model": self._model_name(dataset),
        }
        settings = {"about": about, "questions": plain(narrowed(entry, ForecastQuestions))}
        return PlannedJob(settings, sources=[LEARNT])
