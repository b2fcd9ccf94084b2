"""The steps, work and memory of each classifier's training."""

import math

from lowshot.pipeline.cards import Work, updating
from lowshot.pipeline.estimator import Estimator, JobCost, Unknown, at_most
from lowshot.samplesize.classifier.prepare_texts import pool_size
from lowshot.samplesize.classifier.subsets import subset_size
from lowshot.samplesize.jobs import SampleSize

# The (train, test) rows of the official releases, by folder.
_TEXTS = {
    "imdb": (25_000, 25_000),
    "sst2": (67_349, 872),
    "ag_news": (120_000, 7_600),
    "dbpedia_14": (560_000, 70_000),
}
_LAUNCHES_A_LAYER = 110  # of a whole step
_IN_A_GRAPH = 0.15  # of a launch's time, for a kernel that a CUDA graph starts


class SampleSizeEstimator(Estimator):
    study: SampleSize

    def _rows(self, dataset: str) -> tuple[int, int, int]:
        """In the pool, to validate on and to test on."""
        if counts := self.gauge.counted("texts", "prepare_texts", dataset=dataset):
            return counts["pool"], counts["validation"], counts["test"]
        folder, splits = str(self.study.config.datasets[dataset].folder), self.study.config.splits
        if generated := self.gauge.expect(folder):
            train, test = generated.train_texts, generated.test_texts
        elif sizes := _TEXTS.get(folder.removesuffix("_hub")):
            train, test = sizes
        else:
            raise Unknown(f"the size of {dataset}")
        train = at_most(train, splits.train_rows)
        pool = pool_size(splits, train)
        return pool, at_most(train - pool, splits.validation_rows), at_most(test, splits.test_rows)

    def train_classifier(self, dataset: str, percent: str, seed: str) -> JobCost:
        config, (pool, validation, tested) = self.study.config, self._rows(dataset)
        shape, training, budget = config.classifier, config.training, self.compute.train_classifier
        tokens, epochs = config.datasets[dataset].max_tokens, training.max_epochs
        in_layers = shape.layers * shape.width * (4 * shape.width + 2 * shape.feed_forward)
        weights = in_layers + config.vocabulary_size * shape.width
        activations = shape.layers * tokens * (30 * shape.width + 6 * shape.feed_forward)
        text = Work(2 * tokens * in_layers, activations)
        launches = _LAUNCHES_A_LAYER * shape.layers * (_IN_A_GRAPH if budget.compile else 1)
        # Beside Adam's own traffic, gradients are written and the weights converted to bf16.
        fixed = Work(traffic=4 * weights + 16 * in_layers, launches=launches) + updating(weights)
        steps = math.ceil(subset_size(float(percent), pool) / training.batch_size)
        epoch = (text * (3 * training.batch_size) + fixed) * steps + text * validation
        evaluated = budget.device_batch_size * activations / shape.layers
        return JobCost(
            steps * epochs,
            "steps at most",
            epoch * epochs + text * tested,
            # Twice the training's own, while the graph is checked.
            gpu_bytes=40 * weights + max(training.batch_size * activations, evaluated),
            ram_bytes=20 * weights,
            # Early stopping can end it once the first epoch has stayed the best.
            least_share=min(1, (1 + (training.patience or epochs)) / epochs),
        )
