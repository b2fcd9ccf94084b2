"""The sample-size paper's small result files, as tables and figures read them."""

from lowshot.core.files import Json, read_json
from lowshot.core.job import Job
from lowshot.report.presentation import at_paper_scale, run_note
from lowshot.report.settings import Presentation

# A full-scale config can still be pointed at a sample of the data; these sizes tell.
_PAPER_POOLS = {"imdb": 17_500, "sst2": 47_144, "ag_news": 84_000, "dbpedia": 392_000}


class SampleSizePresentation(Presentation):
    ablation_dataset: str


class SampleSizeResults:
    def __init__(self, presentation: SampleSizePresentation, fits: list[Json]) -> None:
        self.presentation = presentation
        self.datasets = {file["dataset"]: file for file in fits}
        full_data = all(f["pool_size"] == _PAPER_POOLS.get(f["dataset"]) for f in fits)
        self.at_paper_scale = at_paper_scale(presentation, full_data)
        self.run_note = run_note(presentation, self.at_paper_scale)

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


def read_samplesize(job: Job) -> SampleSizeResults:
    presentation = SampleSizePresentation(**job.settings["samplesize"])
    return SampleSizeResults(presentation, [read_json(path) for path in job.inputs["fits"]])
