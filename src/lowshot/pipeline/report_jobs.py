"""The jobs that present a run. A method named after a stage gives that stage's Spec."""

from pathlib import Path

from lowshot.core.files import Json
from lowshot.pipeline.config import flattened
from lowshot.pipeline.fingerprint import PACKAGE
from lowshot.pipeline.metavl_jobs import MetaVLJobs
from lowshot.pipeline.origins import Origins
from lowshot.pipeline.samplesize_jobs import SampleSizeJobs
from lowshot.pipeline.settings import Config
from lowshot.pipeline.spec import Spec, labelled, plain

# These change what is shown or how much is run, and not the scale of any one result.
_NOT_SCALE = (".label", ".shots", ".scorer", ".other_alphas", ".per_figure", ".resamples")


class ReportJobs:
    def __init__(
        self,
        config: Config,
        defaults: Config,
        origins: Origins,
        metavl: MetaVLJobs,
        samplesize: SampleSizeJobs,
        published: Path,
    ) -> None:
        self._config, self._defaults, self._origins = config, defaults, origins
        self._published = published
        self._papers: dict[str, MetaVLJobs | SampleSizeJobs] = {
            "metavl": metavl,
            "samplesize": samplesize,
        }

    def tables(self, *papers: str) -> list[str]:
        return [f"{paper}_{name}" for paper in papers for name in self._papers[paper].tables]

    def figures(self, *papers: str) -> list[str]:
        return [f"{paper}_{name}" for paper in papers for name in self._papers[paper].figures]

    def departures(self, paper: str) -> list[Json]:
        """The settings that differ from the default config's, which is the paper's scale."""
        ours, default = (
            dict(flattened(plain(getattr(config, paper)), f"{paper}."))
            for config in (self._config, self._defaults)
        )
        return [
            {"key": key, "default": default.get(key), "value": value}
            for key, value in ours.items()
            # An override has no default of its own; an added model or dataset departs from nothing.
            if (default[key] != value if key in default else ".align." in key)
            and not key.endswith(_NOT_SCALE)
        ]

    def presentation(self, paper: str) -> Json:
        jobs = self._papers[paper]
        return jobs.presentation() | {
            "run": self._config.run,
            "generated_data": any(map(self._origins.is_generated, jobs.folders())),
            "paper_settings": not self.departures(paper),
            "datasets": labelled(jobs.config.datasets),
        }

    def table(self, paper: str, name: str) -> Spec:
        return Spec({"name": name, paper: self.presentation(paper)})

    def figure(self, paper: str, name: str) -> Spec:
        source = PACKAGE / "report" / "figures" / f"{paper}_{name}.py"
        return Spec(self.table(paper, name).settings, sources=[source])

    def _presentations(self) -> Json:
        return {paper: self.presentation(paper) for paper in self._config.papers}

    def compare(self) -> Spec:
        options = {"published": str(self._published)}
        return Spec(self._presentations(), options, sources=[self._published])

    def write_report(self) -> Spec:
        departures = [each for paper in self._config.papers for each in self.departures(paper)]
        settings = self._presentations() | {
            "departures": departures,
            "tables": self.tables(*self._config.papers),
        }
        return Spec(settings, sources=[PACKAGE / "report" / "page.html"])
