"""Short timings of MetaVL's stages."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from lowshot.metavl.model.encoders import GridEncoder
from lowshot.metavl.model.language_model import LanguageModel
from lowshot.metavl.model.loading import LARGE_MODEL_BYTES
from lowshot.metavl.model.vision_language import VisionLanguageModel
from lowshot.metavl.predict.generation import Decoding, generate
from lowshot.metavl.predict.prompts import Conversation, Turn, require_fit
from lowshot.metavl.settings import Align, MetaTrain, PredictJob
from lowshot.metavl.train.align import Caption, CaptionObjective, align_trainer
from lowshot.metavl.train.episodes import Episode, Episodes
from lowshot.metavl.train.meta_train import episode_trainer
from lowshot.pipeline.probe import Probe
from lowshot.training.checkpoint import NEVER

# Mean tokens of real data: a MetaICL example as it is cut, a COCO caption, and a question with
# its prompt before and after the image.
_EXAMPLE, _OUTPUT, _CAPTION, _BEFORE, _AFTER = 53, 4, 12, 5, 14
_CPU_LAYERS = 2  # a CPU is timed on no more, since its time is in proportion
_UNUSED: Any = None


class _BlankFeatures(nn.Module):
    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.tokens, self.width = tokens, width

    def forward(self, images: Sequence[str]) -> Tensor:
        return torch.ones(len(images), self.tokens, self.width)


def _tokens(count: int) -> list[int]:
    return [1] * count


class MetaVLProbe(Probe):
    def _language_model(self, config: Any, weights: int = 0) -> tuple[LanguageModel, float]:
        """And how many times as long the real one takes. `weights` counts a frozen model's."""
        config, factor = copy.deepcopy(config), 1.0
        if self._on_cpu and (layers := config.num_hidden_layers) > _CPU_LAYERS:
            # Three quarters of the last layer are skipped. The vocabulary shrinks in step.
            factor = (layers - 0.75) / (_CPU_LAYERS - 0.75)
            config.num_hidden_layers = _CPU_LAYERS
            config.vocab_size = max(8, round(config.vocab_size / factor))
            config.bos_token_id = config.eos_token_id = config.pad_token_id = 0
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:_CPU_LAYERS]
        dtype = self.compute.dtype if 4 * weights > LARGE_MODEL_BYTES else torch.float32
        with self.compute.device:
            network = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
        return LanguageModel(network, weights=weights), factor

    def _aligned(
        self, config: Any, weights: int, grid: tuple[int, int], settings: Align
    ) -> tuple[VisionLanguageModel, float]:
        language_model, factor = self._language_model(config, weights)
        features: Any = _BlankFeatures(*grid)
        model = VisionLanguageModel(features, language_model, settings)
        return model.to(self.compute.device), factor

    def episode(self, config: Any, settings: MetaTrain) -> float:
        model, factor = self._language_model(config)
        cure = "Lower metavl.meta_train.max_sequence_tokens."
        model.require_fit(settings.max_sequence_tokens, "an episode", cure)
        example = min(_EXAMPLE, settings.max_example_tokens)
        length = min(settings.max_sequence_tokens, (settings.demonstrations + 1) * example)
        episode = Episode(_tokens(length - _OUTPUT), _tokens(_OUTPUT))
        batch = [episode] * self._rows(length, settings.batch_size)
        trainer = episode_trainer(
            model.train(), Episodes([], settings, _UNUSED), self.compute, NEVER
        )
        return factor * self._seconds(lambda: trainer.step(batch)) / len(batch)

    def caption(self, config: Any, weights: int, grid: tuple[int, int], settings: Align) -> float:
        """Without the encoder's part."""
        model, factor = self._aligned(config, weights, grid, settings)
        cure = "Lower the encoder's `grid`."
        model.language_model.require_fit(grid[0] + _CAPTION, "an image with its caption", cure)
        rows = self._rows(grid[0] + _CAPTION, settings.batch_size)
        batch = [Caption("", "", _tokens(_CAPTION))] * rows
        objective = CaptionObjective(model.train(), _UNUSED, [], settings)
        trainer = align_trainer(objective, 1, self.compute, NEVER)
        return factor * self._seconds(lambda: trainer.step(batch)) / rows

    def question(
        self,
        config: Any,
        weights: int,
        grid: tuple[int, int],
        align: Align,
        settings: PredictJob,
        shots: Sequence[int],
    ) -> float:
        """At all its shot counts, with answers of full length, and without the encoder's part."""
        model, factor = self._aligned(config, weights, grid, align)
        model.eval()

        def turn(name: object) -> Turn:
            return Turn(_tokens(_BEFORE), str(name), _tokens(_AFTER))

        rows = self._rows(grid[0] + _AFTER, self.compute.execution.device_batch_size)
        batch = [
            Conversation("", [turn(not settings.shared_sets and row)] * max(shots), turn(row))
            for row in range(rows)
        ]

        positions = batch[0].length(max(shots), grid[0]) + settings.max_new_tokens
        require_fit(positions, model.language_model.context, f"a usual {max(shots)}-shot question")

        def answer() -> None:
            with self.compute.autocast():
                generate(model, batch, shots, Decoding(-1, settings.max_new_tokens))

        return factor * self._seconds(answer) / rows

    def image(self, encoder: GridEncoder, training: bool) -> float:
        side = encoder.settings.image_size
        rows = self._rows(side**2 // 256, self.compute.execution.device_batch_size)
        pixels = torch.randn(rows, 3, side, side, device=self.compute.device)
        encoder.to(self.compute.device)

        def encode() -> None:
            with torch.set_grad_enabled(training), self.compute.autocast():
                features = encoder(pixels)
            if training:
                features.sum().backward()

        return self._seconds(encode) / rows
