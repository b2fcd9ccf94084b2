"""The jobs of the target `evidence`, and its chapter."""

from typing import TYPE_CHECKING

from lowshot.core.files import Json
from lowshot.core.planned_job import PlannedJob
from lowshot.metavl.evidence.results import EvidenceResults
from lowshot.metavl.settings import EpisodeShape
from lowshot.pipeline.chapter import Chapter
from lowshot.pipeline.entries import labelled, narrowed, plain
from lowshot.pipeline.report_jobs import page_job
from lowshot.pipeline.study import stage

if TYPE_CHECKING:
    from lowshot.metavl.jobs import MetaVL


class EvidenceJobs:
    def __init__(self, metavl: "MetaVL") -> None:
        self._metavl, self._config, self.matrix = metavl, metavl.config, metavl.conditions
        checked = self._config.evidence.text and self._config.tasks.targets
        self.language_models = metavl.meta_trained(*metavl.models) if checked else []
        self.chapter = Chapter(
            metavl,
            name="evidence",
            label="MetaVL's controls",
            title="MetaVL under controls, and under other seeds, shots and prompts",
            summary="The same models answer the same questions under other conditions. A control "
            "takes away something that a model should need, such as the image or the right answers "
            "in its shots, the solved examples in its prompt. If the accuracy stays, the model did "
            "not use it.",
            package="lowshot.metavl.evidence",
            results=EvidenceResults,
            facts=self._facts,
            data=metavl.data_parts,
            in_report=False,
        )

    def _facts(self) -> Json:
        config = self._config
        return self._metavl.scored_facts() | {
            "models": labelled({name: config.models[name] for name in self.matrix.models}),
            "conditions": labelled(config.evidence.conditions),
            "seeds": [*filter(self.matrix.only_reseeds, self.matrix.names)],
            "language_models": self.language_models,
        }

    @stage(protected=True)
    def eval_text(self, language_model: str, state: str) -> PlannedJob:
        shape = plain(narrowed(self._config.meta_training(language_model), EpisodeShape))
        return PlannedJob(
            shape | {"language_model": language_model, "meta_trained": state == "after"}
        )

    @stage()
    def score_conditions(self, model: str) -> PlannedJob:
        return self._metavl.scoring.of_model(model, self.matrix.datasets)

    @stage(draws=True)
    def write_evidence(self) -> PlannedJob:
        return page_job([self.chapter])
