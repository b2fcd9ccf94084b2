"""Each GPU stage's own code, on random inputs of the papers' shapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from benchmarks.gpu import models
from benchmarks.gpu.models import GPT2, GPTJ, PAPER, Size
from lowshot.data.images import ImageStore
from lowshot.metavl.model.features import LiveFeatures
from lowshot.metavl.model.kv_cache import KVCache
from lowshot.metavl.predict.eval_text import option_losses
from lowshot.metavl.predict.generation import Decoding, generate
from lowshot.metavl.predict.prompts import Conversation, Turn
from lowshot.metavl.train.align import Caption, CaptionObjective, align_trainer
from lowshot.metavl.train.episodes import Episode, Episodes
from lowshot.metavl.train.meta_train import episode_trainer
from lowshot.samplesize.classifier.objective import LabelObjective
from lowshot.samplesize.classifier.train_classifier import classifier_trainer
from lowshot.samplesize.classifier.transformer import TransformerClassifier
from lowshot.training.checkpoint import NEVER
from lowshot.training.devices import Compute
from lowshot.training.loop import Trainer

_IMAGES = 64
_UNUSED: Any = None  # the tokenizer and the data, since the batches are given


def write_images(folder: Path) -> None:
    random = np.random.default_rng(0)
    for number in range(_IMAGES):
        coarse = Image.fromarray(random.integers(256, size=(12, 16, 3), dtype=np.uint8))
        coarse.resize((640, 480)).save(folder / f"{number}.jpg")  # COCO's usual size


class Work(NamedTuple):
    answer: Callable[[], Tensor]  # what every device must agree on
    step: Callable[[], object]  # what is timed
    items: int  # in a step


@dataclass(frozen=True)
class Setting:
    size: Size
    compute: Compute
    folder: Path  # with the images
    # Where the weights are drawn. On the CPU they are the same for every device.
    drawn_on: torch.device

    def built(self, make: Callable[[], Any]) -> Any:
        torch.manual_seed(0)
        with self.drawn_on:
            return make().to(self.compute.device)

    def tokens(self, count: int, row: int) -> list[int]:
        """Rows are of uneven lengths."""
        length = max(2, count // self.size.narrower) - row % 2
        return [*map(int, np.random.default_rng([count, row]).integers(2, 100, length))]

    @property
    def rows(self) -> range:
        return range(self.size.rows(self.compute.execution.device_batch_size))


def _images(rows: Sequence[int]) -> list[str]:
    return [str(row % _IMAGES) for row in rows]


def _training(trainer: Trainer[Any], batch: Sequence[Any]) -> Work:
    weights = [weight for weight in trainer.model.train().parameters() if weight.requires_grad]

    def gradient() -> Tensor:
        found: dict[int, Tensor] = {}

        def note(place: int, part: Tensor) -> None:
            found[place] = found.get(place, 0) + part.to_dense().flatten()

        # As they come, since a CPU's classifier uses each up at once.
        for place, weight in enumerate(weights):
            weight.register_hook(partial(note, place))
        trainer.backward(batch)
        for place, weight in enumerate(weights):
            if weight.grad is not None:  # after any exchange
                found[place] = weight.grad.to_dense().flatten()
        return torch.cat([found[place] for place in sorted(found)])

    return Work(gradient, partial(trainer.step, batch), len(batch))


def meta_train(at: Setting) -> Work:
    settings, model = (
        PAPER.metavl.meta_train,
        at.built(lambda: models.language_model(GPT2, at.size)),
    )
    rows, context = range(at.size.rows(settings.batch_size)), settings.max_sequence_tokens - 16
    batch = [Episode(at.tokens(context, row), at.tokens(16, row)) for row in rows]
    return _training(
        episode_trainer(model, Episodes([], settings, _UNUSED), at.compute, NEVER), batch
    )


def _aligned(at: Setting, name: str, adapters: bool) -> Any:
    settings, images = models.align_settings(at.size, adapters), ImageStore(at.folder)
    # Drawn in fp32 where devices are compared, since the precision changes the draws.
    dtype = torch.float32 if at.size.layers else at.compute.dtype
    return at.built(lambda: models.aligned_model(name, at.size, settings, images, dtype)), settings


def align(at: Setting, name: str, adapters: bool = False) -> Work:
    model, settings = _aligned(at, name, adapters)
    images = _images(range(settings.batch_size))
    batch = [Caption(image, "", at.tokens(24, row)) for row, image in enumerate(images)]
    objective = CaptionObjective(model, _UNUSED, _UNUSED, settings)
    return _training(align_trainer(objective, 1, at.compute, NEVER), batch)


def train_classifier(at: Setting) -> Work:
    paper, size = PAPER.samplesize, at.size
    changes = {
        "layers": size.depth(paper.classifier.layers),
        "dropout": paper.classifier.dropout * size.dropout,
        "width": paper.classifier.width // size.narrower // 4 * 4,
    }
    shape, rows = paper.classifier.model_copy(update=changes), size.rows(paper.training.batch_size)
    model = at.built(lambda: TransformerClassifier(shape, paper.vocabulary_size, 100, classes=2))
    ids = np.random.default_rng(0).integers(2, 100, (rows, 100), dtype=np.int32)
    objective = LabelObjective(model, ids, ids[:, 0] % 2, rows, seed=0)
    return _training(classifier_trainer(objective, paper.training, at.compute, NEVER), range(rows))


def _inference(at: Setting, answer: Callable[[], Any], step: Callable[[], object]) -> Work:
    def running(call: Callable[[], Any]) -> Any:
        with torch.no_grad(), at.compute.autocast():
            return call()

    return Work(lambda: torch.as_tensor(running(answer)), lambda: running(step), len(at.rows))


def encode_images(at: Setting) -> Work:
    store, threads = ImageStore(at.folder), torch.get_num_threads()
    live = at.built(lambda: LiveFeatures(models.encoder(at.size), store, threads))
    encode = partial(live, _images(at.rows))
    return _inference(at, encode, encode)


def eval_text(at: Setting) -> Work:
    model = at.built(lambda: models.language_model(GPT2, at.size)).eval()
    queries = [(at.tokens(96, row), [at.tokens(8, n) for n in range(4)]) for row in at.rows]

    def losses() -> list[list[float]]:
        demonstrations = KVCache(model, 1)
        demonstrations.extend([model.embed(at.tokens(900, 0))])
        return option_losses(model, demonstrations, queries)

    return _inference(at, losses, losses)


def predict(at: Setting, name: str) -> Work:
    model, shots = _aligned(at, name, adapters=False)[0].eval(), PAPER.metavl.shots
    turns = [
        Turn(at.tokens(5, 0), image, at.tokens(16, row))
        for row, image in enumerate(_images(range(len(at.rows) + max(shots))))
    ]
    batch = [Conversation(str(row), turns[row + 1 :], turns[row]) for row in at.rows]

    def logits() -> Tensor:
        """Not the tokens: among random logits, rounding decides which is the largest."""
        frozen = model.language_model
        context, images = KVCache(frozen, len(batch)), model.image_tokens(_images(at.rows))
        context.extend([frozen.embed(each.query.after) for each in batch])
        found: Tensor = frozen.logits(context.extend(list(images), outputs=1))
        return found

    decoding = Decoding(end_token=-1, max_new_tokens=PAPER.metavl.predict.max_new_tokens)
    return _inference(at, logits, lambda: generate(model, batch, shots, decoding))


class Stage(NamedTuple):
    budget: str  # its key under `compute`
    model: str
    work: Callable[[Setting], Work]

    def prepared(self, at: Setting) -> Work:
        """With the default config's batch on each device."""
        budget = getattr(PAPER.compute, self.budget)
        keys = budget.model_dump(include={"device_batch_size", "gradient_checkpointing", "compile"})
        execution = at.compute.execution.model_copy(update=keys)
        return self.work(replace(at, compute=replace(at.compute, execution=execution)))


STAGES = [
    Stage("meta_train", GPT2, meta_train),
    Stage("eval_text", GPT2, eval_text),
    Stage("encode_images", "RN50x16", encode_images),
    Stage("align", GPT2, partial(align, name=GPT2)),
    Stage("align", f"{GPT2} + adapters", partial(align, name=GPT2, adapters=True)),
    Stage("align", GPTJ, partial(align, name=GPTJ)),
    Stage("predict", GPT2, partial(predict, name=GPT2)),
    Stage("predict", GPTJ, partial(predict, name=GPTJ)),
    Stage("train_classifier", "6 layers", train_classifier),
]
