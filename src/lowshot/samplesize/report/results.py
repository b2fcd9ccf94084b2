"""The sample-size paper's small result files, as tables and figures read them."""

from collections.abc import Sequence
from functools import cached_property

from lowshot.core.files import Json
from lowshot.report.results import Labelled, Presentation, Results, label_of

ABLATION_DATASET = "imdb"  # of the paper's Tables 3 and 5
SINGLE_FUNCTIONS = ("EXP", "INVERSE", "POW4")

_PAPER_POOLS = {"imdb": 17_500, "sst2": 47_144, "ag_news": 84_000, "dbpedia": 392_000}


class SampleSizePresentation(Presentation):
    datasets: list[Labelled]
    ablation_dataset: str
    paper_datasets: list[Labelled]
    trained: list[str]
    deviations: list[dict[str, str]]


class SampleSizeResults(Results):
    presented_by = SampleSizePresentation
    presentation: SampleSizePresentation

    @cached_property
    def datasets(self) -> dict[str, Json]:
        return {file["dataset"]: file for file in self.files["fits"]}

    @property
    def has_full_data(self) -> bool:
        return all(f["pool_size"] == _PAPER_POOLS.get(name) for name, f in self.datasets.items())

    @property
    def run_note(self) -> str:
        datasets = self.presentation.datasets
        given = ", ".join(
            label_of(datasets, name) for name, f in self.datasets.items() if f["given"]
        )
        return (
            super().run_note + bool(given) * f" Accuracies read from a table, not trained: {given}."
        )

    @cached_property
    def authors(self) -> "SampleSizeResults":
        """The same fits to the accuracies that the authors published."""
        ours = self.presentation.model_dump()
        theirs = {"datasets": ours["paper_datasets"], "ablation_dataset": ABLATION_DATASET}
        return SampleSizeResults(ours | theirs, {"fits": self.files["refits"]})

    def classifiers(self, dataset: str) -> Sequence[Json]:
        """Their metrics. The input `classifiers` has equally many for each trained dataset."""
        trained, metrics = self.presentation.trained, self.files["classifiers"]
        count = len(metrics) // len(trained)
        return metrics[trained.index(dataset) * count :][:count]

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

    @property
    def single_functions(self) -> list[str]:
        """The paper's three, and any that have been added."""
        return [
            name for name in next(iter(self.datasets.values()))["formulae"] if name != "ENSEMBLE"
        ]

    def as_drawn(
        self, dataset: str, pilot: str, functions: Sequence[str] = SINGLE_FUNCTIONS
    ) -> dict[str, Json]:
        """These and ENSEMBLE, each fitted as for the paper's figures."""
        single = {f: self.fit(dataset, pilot, f, "least_squares", True) for f in functions}
        return single | {"ENSEMBLE": self.ensemble(dataset, pilot)}

    def pilot_end(self, pilot: str) -> str:
        return f"{next(iter(self.datasets.values()))['pilot_ends'][pilot]:g}%"
