"""The jobs of the target `evidence`. A method named after a stage gives that stage's Spec."""

from lowshot.core.files import Json
from lowshot.metavl.settings import EpisodeShape
from lowshot.pipeline.metavl_jobs import MetaVLJobs
from lowshot.pipeline.spec import Spec, labelled, narrowed, plain


class EvidenceJobs:
    def __init__(self, metavl: MetaVLJobs) -> None:
        self._metavl, self.matrix = metavl, metavl.conditions
        self.config, self.folders = metavl.config, metavl.folders
        checked = self.config.evidence.text and self.config.tasks.targets
        self.language_models = metavl.meta_trained(*metavl.models) if checked else []
        self._seeds = [*filter(self.matrix.only_reseeds, self.matrix.names)]
        self.tables = ["conditions"]
        self.tables += ["seeds"] if self._seeds else []
        self.tables += ["text"] if self.language_models else []
        self.figures = ["changes"]

    def presentation(self) -> Json:
        return {
            "models": labelled({name: self.config.models[name] for name in self.matrix.models}),
            "conditions": labelled(self.config.evidence.conditions),
            "seeds": self._seeds,
            "scorer": self.config.scorer,
        }

    def score_conditions(self, model: str) -> Spec:
        return self._metavl.scoring(model, self.matrix.datasets)

    def eval_text(self, language_model: str, state: str) -> Spec:
        shape = plain(narrowed(self.config.meta_train, EpisodeShape))
        return Spec(shape | {"language_model": language_model, "meta_trained": state == "after"})
