"""The jobs of the target `forecast`. A method named after a stage gives that stage's Spec."""

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.data.labels.settings import LabelColumns
from lowshot.pipeline.pretrained import Pretrained
from lowshot.pipeline.settings import Config
from lowshot.pipeline.spec import Spec, narrowed, plain
from lowshot.pipeline.stamps import Stamps
from lowshot.pipeline.user_file import reading_file
from lowshot.runner.fingerprint import PACKAGE
from lowshot.samplesize.pilots.settings import FineTuning, Linear, Questions

# What the forecaster has learnt. A job that forecasts depends on it as on code.
FORECASTER_DATA = [
    path
    for path in sorted((PACKAGE / "samplesize" / "forecast").glob("[!.]*.*"))
    if path.suffix != ".py"
]

_NO_DATASET = """the target `forecast` needs a labelled file, and the config lists none. Save this \
as mine.yaml, with your file and columns, and add `--configfile mine.yaml`:

forecast:
  datasets:
    tickets: {file: tickets.csv, text_columns: [text], label_column: label}"""


class ForecastJobs:
    def __init__(self, config: Config, stamps: Stamps, pretrained: Pretrained) -> None:
        self.config, self._paper, self._run = config.forecast, config.samplesize, config.run
        self.steps, self.seeds = range(1, self.config.sizes.count + 1), self.config.seeds
        self._stamps, self._pretrained = stamps, pretrained

    def located(self) -> list[str]:
        """The datasets, once their files and models are found."""
        if not self.config.datasets:
            raise LowshotError(_NO_DATASET)
        for dataset in self.config.datasets:
            self.prepare_labels(dataset)
            if self.classifier(dataset) != "paper":
                self.model(dataset)
        return [*self.config.datasets]

    def classifier(self, dataset: str) -> str:
        return self.config.datasets[dataset].classifier

    def _model_name(self, dataset: str) -> str | None:
        models = {"embeddings": self.config.embeddings.model, "encoder": self.config.encoder.model}
        return models.get(self.classifier(dataset))

    def model(self, dataset: str) -> str:
        # An encoder needs the same files as an embedder, so a model that is both is fetched once.
        return self._pretrained.manifest("embedder", str(self._model_name(dataset)))

    def prepare_labels(self, dataset: str) -> Spec:
        entry = self.config.datasets[dataset]
        settings = {
            "columns": plain(narrowed(entry, LabelColumns)),
            "test": plain(self.config.test),
        }
        key = f"forecast.datasets.{dataset}.file"
        return reading_file(Spec(settings), entry.file, key, self._stamps)

    def embed_texts(self, dataset: str) -> Spec:
        return Spec({"max_tokens": self.config.datasets[dataset].max_tokens})

    def train_linear(self, dataset: str) -> Spec:
        linear = plain(narrowed(self.config.embeddings, Linear))
        return Spec(linear | {"sizes": plain(self.config.sizes), "seeds": self.seeds})

    def _one_size(self, dataset: str, step: str, seed: str) -> Json:
        return {
            "sizes": plain(self.config.sizes),
            "step": int(step),
            "seed": int(seed),
            "max_tokens": self.config.datasets[dataset].max_tokens,
        }

    def train_encoder(self, dataset: str, step: str, seed: str) -> Spec:
        tuning = plain(narrowed(self.config.encoder, FineTuning))
        return Spec(self._one_size(dataset, step, seed) | tuning)

    def train_scratch(self, dataset: str, step: str, seed: str) -> Spec:
        shared = {"classifier", "training", "vocabulary_size", "lowercase"}
        paper = self._paper.model_dump(mode="json", include=shared) | plain(self.config.paper)
        return Spec(self._one_size(dataset, step, seed) | paper)

    def write_forecast(self, dataset: str) -> Spec:
        entry = self.config.datasets[dataset]
        about = {
            "run": self._run,
            "dataset": dataset,
            "label": entry.label or dataset,
            "classifier": entry.classifier,
            "model": self._model_name(dataset),
        }
        settings = {"about": about, "questions": plain(narrowed(entry, Questions))}
        return Spec(settings, sources=FORECASTER_DATA)
