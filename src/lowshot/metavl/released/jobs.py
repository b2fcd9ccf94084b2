"""The jobs of the released models."""

from typing import TYPE_CHECKING

from lowshot.core.planned_job import PlannedJob
from lowshot.metavl.config import STANDARD
from lowshot.metavl.settings import ReleasedModel
from lowshot.pipeline.entries import narrowed, plain
from lowshot.pipeline.study import stage

if TYPE_CHECKING:
    from lowshot.metavl.jobs import MetaVL


class ReleasedJobs:
    def __init__(self, metavl: "MetaVL") -> None:
        self._metavl, self._entries = metavl, metavl.config.released

    def manifest(self, released: str) -> str:
        return self._metavl.workspace.pretrained.manifest(
            "released", self._entries[released].source
        )

    def datasets(self, released: str) -> list[str]:
        return self._entries[released].datasets or self._metavl.datasets

    @stage(budget="predict")
    def predict_released(self, released: str, dataset: str) -> PlannedJob:
        entry, asking = self._entries[released], self._metavl.conditions.settings(dataset, STANDARD)
        return PlannedJob(
            plain(narrowed(entry, ReleasedModel)) | {"shots": entry.shots, "asking": plain(asking)},
            options={"images": self._metavl.data.images(dataset).folder},
        )

    @stage()
    def score_released(self, released: str) -> PlannedJob:
        job = self._metavl.scoring.of_model(released, self.datasets(released))
        return PlannedJob(job.settings | plain(self._metavl.config.floors))
