"""The sample-size jobs of a config. A method named after a stage gives that stage's Spec."""

from lowshot.core.files import Json
from lowshot.data.names import table_names
from lowshot.data.settings import Texts
from lowshot.pipeline.origins import Located, Origins, reading
from lowshot.pipeline.settings import Config
from lowshot.pipeline.spec import Spec, narrowed, plain
from lowshot.samplesize.settings import ClassifierJob, Tokenize

_PAPER_ABLATION_DATASET = "imdb"


class SampleSizeJobs:
    def __init__(self, config: Config, origins: Origins) -> None:
        self.config = config.samplesize
        self.datasets, self.seeds = [*self.config.datasets], self.config.seeds
        # One spelling in paths, so that 10 and 10.0 are one job.
        self.percentages = [str(percent).removesuffix(".0") for percent in self.config.percentages]
        self._origins = origins
        self.tables = [f"table{number}" for number in range(1, 7)]
        self.figures = [f"figure{number}" for number in range(1, 4)]

    def presentation(self) -> Json:
        has_it = _PAPER_ABLATION_DATASET in self.datasets
        return {"ablation_dataset": _PAPER_ABLATION_DATASET if has_it else self.datasets[0]}

    def folders(self) -> set[str]:
        return {entry.folder for entry in self.config.datasets.values()}

    def located(self) -> list[Located]:
        """All the data that these jobs read."""
        return [self.texts(dataset) for dataset in self.datasets]

    def texts(self, dataset: str) -> Located:
        entry = self.config.datasets[dataset]
        return self._origins.tables(entry.folder, [*map(table_names, (entry.train, entry.test))])

    def prepare_texts(self, dataset: str) -> Spec:
        texts = narrowed(self.config.datasets[dataset], Texts)
        settings = {"texts": plain(texts), "splits": plain(self.config.splits)}
        return reading(settings, {"data": self.texts(dataset)})

    def tokenize_texts(self, dataset: str) -> Spec:
        settings = Tokenize(
            max_tokens=self.config.datasets[dataset].max_tokens,
            vocabulary_size=self.config.vocabulary_size,
            lowercase=self.config.lowercase,
        )
        return Spec(plain(settings))

    def train_classifier(self, dataset: str, percent: str, seed: str) -> Spec:
        settings = ClassifierJob(
            classifier=self.config.classifier,
            training=self.config.training,
            percent=float(percent),
            seed=int(seed),
        )
        return Spec(plain(settings))

    def fit_curves(self, dataset: str) -> Spec:
        rate = self.config.datasets[dataset].descent_rate
        return Spec(plain(self.config.fit) | {"dataset": dataset, "descent_rate": rate})
