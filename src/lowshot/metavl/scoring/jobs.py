"""The jobs that work on saved predictions."""

from dataclasses import dataclass, replace
from pathlib import Path

from lowshot.core.files import Json
from lowshot.core.planned_job import PlannedJob
from lowshot.metavl.conditions import Conditions
from lowshot.metavl.config import CAPTIONS, STANDARD, MetaVLConfig
from lowshot.metavl.data.jobs import MetaVLData
from lowshot.pipeline.entries import plain
from lowshot.pipeline.study import stage


@dataclass
class ScoringJobs:
    config: MetaVLConfig
    data: MetaVLData
    conditions: Conditions
    trainings: list[list[str]]  # each model and its repeats; empty if no repeat is asked
    judgements: list[Path]  # the files that the run has taken

    @property
    def datasets(self) -> list[str]:
        return [*self.config.datasets]

    def of_model(self, model: str, datasets: list[str]) -> PlannedJob:
        stemmed = [name for name in datasets if self.config.datasets[name].stemmed]
        own = [name for name in datasets if name in self.config.own_datasets]
        return self._with_intervals(model=model, datasets=datasets, stemmed=stemmed, own=own)

    def _with_intervals(self, **settings: object) -> PlannedJob:
        if not settings.get("own"):  # an added setting, at its old value
            settings.pop("own", None)
        return PlannedJob(plain(self.config.intervals) | settings)

    @stage()
    def score(self, model: str) -> PlannedJob:
        return self.of_model(model, self.datasets)

    @stage()
    def score_floors(self) -> PlannedJob:
        return self._with_intervals(
            datasets=self.datasets, own=self.config.own_datasets, **plain(self.config.floors)
        )

    @stage()
    def weigh_claims(self) -> PlannedJob:
        return self._with_intervals(
            shots=self.conditions.headline_shots,
            scorer=self.config.scorer,
            margins=plain(self.config.margins),
            own=self.config.own_datasets,
            **({"trainings": self.trainings} if self.trainings else {}),
        )

    @stage()
    def audit_images(self) -> PlannedJob:
        maps, folder = self.data.id_maps(), self.config.captions.folder
        job = self._with_intervals(
            datasets=self.datasets,
            same_ids=[n for n, each in self.config.datasets.items() if each.image_folder == folder],
            id_maps={name: each.stamp for name, each in maps.items()},
        )
        return PlannedJob(
            job.settings, {"id_maps": {name: each.folder for name, each in maps.items()}}
        )

    @stage()
    def tally_judgements(self) -> PlannedJob:
        return replace(self._with_intervals(), inputs=self.judgements)

    @stage()
    def pick_examples(self) -> PlannedJob:
        return PlannedJob(
            plain(self.config.examples) | {"scorer": self.config.scorer},
            options={
                "caption_images": self.data.images(CAPTIONS).folder,
                "question_images": self._question_images(),
            },
        )

    @stage()
    def pick_gallery(self) -> PlannedJob:
        prompt = self.conditions.settings(self.datasets[0], STANDARD).prompt
        settings = plain(self.config.gallery) | {"prompt": plain(prompt)}
        return PlannedJob(settings, options={"question_images": self._question_images()})

    def _question_images(self) -> Json:
        return {name: self.data.images(name).folder for name in self.datasets}
