"""The jobs that present a run. A method named after a stage gives that stage's Spec."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lowshot.core.files import Json
from lowshot.pipeline.config import flattened
from lowshot.pipeline.fingerprint import PACKAGE
from lowshot.pipeline.metavl_jobs import MetaVLJobs
from lowshot.pipeline.origins import Origins
from lowshot.pipeline.samplesize_jobs import SampleSizeJobs
from lowshot.pipeline.settings import Config
from lowshot.pipeline.spec import Spec, plain

_TABLES = {"metavl": 3, "samplesize": 6}
_FIGURES = {"metavl": 8, "samplesize": 3}
_PAPER_SHOTS = 3
_PAPER_ABLATION_DATASET = "imdb"
# These change what is shown or how much is run, and not the scale of any one result.
_NOT_SCALE = (".label", ".shots", ".scorer", ".other_alphas", ".per_figure", ".resamples")


def _labelled(entries: Mapping[str, Any]) -> list[Json]:
    return [{"key": key, "label": entry.label or key} for key, entry in entries.items()]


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
        self._metavl, self._samplesize, self._published = metavl, samplesize, published

    @staticmethod
    def tables(*papers: str) -> list[str]:
        return [f"{paper}_table{n + 1}" for paper in papers for n in range(_TABLES[paper])]

    @staticmethod
    def figures(*papers: str) -> list[str]:
        return [f"{paper}_figure{n + 1}" for paper in papers for n in range(_FIGURES[paper])]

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
        jobs = self._metavl if paper == "metavl" else self._samplesize
        common = {
            "run": self._config.run,
            "generated_data": any(map(self._origins.is_generated, jobs.folders())),
            "paper_settings": not self.departures(paper),
            "datasets": _labelled(jobs.config.datasets),
        }
        if paper == "samplesize":
            has_it = _PAPER_ABLATION_DATASET in jobs.datasets
            return common | {
                "ablation_dataset": _PAPER_ABLATION_DATASET if has_it else jobs.datasets[0]
            }
        metavl = self._config.metavl
        return common | {
            "models": _labelled(metavl.models),
            "featured_model": self._metavl.featured,
            "headline_shots": _PAPER_SHOTS if _PAPER_SHOTS in metavl.shots else max(metavl.shots),
            "scorer": metavl.scorer,
        }

    def table(self, paper: str, number: str) -> Spec:
        return Spec({"number": int(number), paper: self.presentation(paper)})

    def figure(self, paper: str, number: str) -> Spec:
        source = PACKAGE / "report" / "figures" / f"{paper}_figure{number}.py"
        return Spec(self.table(paper, number).settings, sources=[source])

    def _presentations(self) -> Json:
        return {paper: self.presentation(paper) for paper in self._config.papers}

    def compare(self) -> Spec:
        options = {"published": str(self._published)}
        return Spec(self._presentations(), options, sources=[self._published])

    def write_report(self) -> Spec:
        departures = [each for paper in self._config.papers for each in self.departures(paper)]
        settings = self._presentations() | {"departures": departures}
        return Spec(settings, sources=[PACKAGE / "report" / "page.html"])
