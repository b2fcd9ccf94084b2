"""The steps and time of each classifier's training."""

import math

import numpy as np

from lowshot.pipeline.estimator import Estimator, JobCost, Seconds, Unknown, at_most
from lowshot.pipeline.probe import Probe
from lowshot.samplesize.classifier.objective import LabelObjective, predicted_classes
from lowshot.samplesize.classifier.prepare_texts import pool_size
from lowshot.samplesize.classifier.subsets import subset_size
from lowshot.samplesize.classifier.train_classifier import VARIANTS, classifier_trainer
from lowshot.samplesize.jobs import SampleSize
from lowshot.samplesize.settings import Architecture, Training
from lowshot.training.checkpoint import NEVER

# The (train, test) rows of the official releases, by folder.
_TEXTS = {
    "imdb": (25_000, 25_000),
    "sst2": (67_349, 872),
    "ag_news": (120_000, 7_600),
    "dbpedia_14": (560_000, 70_000),
}


class ClassifierProbe(Probe):
    def text(
        self, shape: Architecture, training: Training, words: int, tokens: int
    ) -> tuple[float, float]:
        """To train on it, and to evaluate it."""
        model = VARIANTS[shape.variant](shape, words, tokens, classes=2).to(self.compute.device)
        rows = max(
            training.batch_size, self._rows(tokens, self.compute.execution.device_batch_size)
        )
        ids = np.random.default_rng(0).integers(2, words, (rows, tokens), dtype=np.int32)
        objective = LabelObjective(model, ids, ids[:, 0] % 2, training.batch_size, seed=0)
        trainer = classifier_trainer(objective, training, self.compute, NEVER)
        step = self._seconds(lambda: trainer.step(objective.batch(0)))
        model.eval()
        evaluation = self._seconds(lambda: predicted_classes(model, ids, self.compute))
        return step / training.batch_size, evaluation / rows


class SampleSizeEstimator(Estimator):
    study: SampleSize

    def _rows(self, dataset: str) -> tuple[int, int, int]:
        """In the pool, to validate on and to test on."""
        if counts := self.gauge.counted("texts", "prepare_texts", dataset):
            return counts["pool"], counts["validation"], counts["test"]
        folder, splits = str(self.study.config.datasets[dataset].folder), self.study.config.splits
        if generated := self.gauge.expect(folder):
            train, test = generated.train_texts, generated.test_texts
        elif folder in _TEXTS:
            train, test = _TEXTS[folder]
        else:
            raise Unknown(f"the size of {dataset}")
        train = at_most(train, splits.train_rows)
        pool = pool_size(splits, train)
        return pool, at_most(train - pool, splits.validation_rows), at_most(test, splits.test_rows)

    def train_classifier(self, dataset: str, percent: str, _seed: str) -> JobCost:
        config, (pool, validation, tested) = self.study.config, self._rows(dataset)
        training, tokens = config.training, config.datasets[dataset].max_tokens
        steps = math.ceil(subset_size(float(percent), pool) / training.batch_size)
        # Early stopping can end it once the first epoch has stayed the best.
        fewest = min(training.max_epochs, 1 + (training.patience or training.max_epochs))

        def seconds() -> Seconds:
            train, evaluate = self.gauge.timed(
                "train_classifier",
                tokens,
                lambda compute: ClassifierProbe(compute).text(
                    config.classifier, training, config.vocabulary_size, tokens
                ),
            )
            epoch = steps * training.batch_size * train + validation * evaluate
            test = tested * evaluate
            return fewest * epoch + test, training.max_epochs * epoch + test

        return JobCost(steps * training.max_epochs, "steps at most", 0, seconds)
