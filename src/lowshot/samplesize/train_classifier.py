"""Training one classifier on one subset, and testing it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import torch
from torch import Tensor, nn

from lowshot.core.files import read_json, write_json
from lowshot.core.job import Job
from lowshot.core.streams import derive_seed
from lowshot.samplesize.classifier import TransformerClassifier
from lowshot.samplesize.settings import ClassifierJob
from lowshot.samplesize.subsets import subset
from lowshot.samplesize.tokenize_texts import read_tokens
from lowshot.training.checkpoint import Checkpoint
from lowshot.training.devices import Compute
from lowshot.training.loop import Schedule, Trainer, Validation, chunks, mean_loss
from lowshot.training.sampler import StepSampler


@dataclass
class LabelObjective:
    """The mean cross-entropy. An example is a row number."""

    model: TransformerClassifier
    ids: Tensor
    labels: Tensor
    batch_size: int
    seed: int

    def batch(self, step: int) -> list[int]:
        sampler = StepSampler(len(self.ids), self.batch_size, self.seed)
        return [row for _, row in sampler.batch(step)]

    def summed_loss(self, examples: Sequence[int]) -> Tensor:
        rows = torch.tensor(examples, device=self.ids.device)
        logits = self.model(self.ids[rows]).float()
        return nn.functional.cross_entropy(logits, self.labels[rows], reduction="sum")

    def weight(self, examples: Sequence[int]) -> float:
        return len(examples)

    def accuracy(self, compute: Compute) -> float:
        right = 0
        with torch.no_grad(), compute.autocast():
            for rows in chunks([*range(len(self.ids))], compute.execution.device_batch_size):
                right += int((self.model(self.ids[rows]).argmax(dim=1) == self.labels[rows]).sum())
        return right / len(self.ids)


def train_classifier(settings: ClassifierJob, job: Job, compute: Compute) -> None:
    training = settings.training
    arrays = read_tokens(job.input("tokens"))
    vocabulary = read_json(job.input("vocabulary"))
    pool_size, max_tokens = arrays["pool_ids"].shape
    rows = subset(pool_size, settings.percent, settings.seed, training.nested_subsets)
    # Not seeded by the percentage: a seed's classifiers start from the same weights.
    torch.manual_seed(derive_seed(settings.seed, "classifier"))
    model = TransformerClassifier(
        settings.classifier, len(vocabulary["words"]), max_tokens, len(vocabulary["classes"])
    ).to(compute.device)

    def objective(split: str) -> LabelObjective:
        chosen = rows if split == "pool" else slice(None)
        ids, labels = (
            torch.from_numpy(arrays[f"{split}_{name}"][chosen]).to(compute.device, torch.long)
            for name in ("ids", "labels")
        )
        return LabelObjective(model, ids, labels, training.batch_size, settings.seed)

    validation = objective("validation")
    steps_per_epoch = math.ceil(len(rows) / training.batch_size)
    history = Trainer(
        model,
        objective("pool"),
        torch.optim.Adam(model.parameters(), training.learning_rate, fused=True),
        Schedule(training.max_epochs * steps_per_epoch),
        compute,
        Checkpoint.of(job),
        Validation(
            lambda: mean_loss(validation, range(len(validation.ids)), compute),
            steps_per_epoch,
            keep_best=training.keep == "best",
            patience=training.patience,
        ),
    ).run()

    test = objective("test")
    metrics = {
        "percent": settings.percent,
        "seed": settings.seed,
        "size": len(rows),
        "pool_size": pool_size,
        "classes": len(vocabulary["classes"]),
        "test_rows": len(test.ids),
        "accuracy": test.accuracy(compute),
        "majority_accuracy": test.labels.bincount().max().item() / len(test.ids),
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "steps_per_epoch": steps_per_epoch,
        **asdict(history),
    }
    write_json(job.outputs["metrics"], metrics)
