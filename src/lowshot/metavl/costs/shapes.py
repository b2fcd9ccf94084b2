"""The sizes of the configured models, and the work of a pass through them. Nothing is loaded.

A product of n weights takes 2n operations a position. The bytes of activations are those that
`python -m benchmarks.gpu_memory` adds up, in bf16.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from lowshot.core.files import Json
from lowshot.metavl.config import EncoderEntry
from lowshot.pipeline.cards import Work
from lowshot.pipeline.estimator import Unknown

# The shipped configs' models, as their own config.json files describe them.
_GPT2 = {"n_layer": 12, "n_embd": 768, "n_head": 12, "vocab_size": 50_257}
_LANGUAGE_MODELS: dict[str, Json] = {
    "distilbert/distilgpt2": _GPT2 | {"n_layer": 6},
    "openai-community/gpt2": _GPT2,
    "openai-community/gpt2-medium": _GPT2 | {"n_layer": 24, "n_embd": 1024, "n_head": 16},
    "EleutherAI/gpt-j-6b": {"n_layer": 28, "n_embd": 4096, "n_head": 16, "vocab_size": 50_400},
}
# Weights, the pixels from one feature to the next, and a feature's width.
_ENCODERS = {
    "timm/resnet50x16_clip.openai": (136_200_000, 32, 3072),
    "timm/ViT-B-16-SigLIP": (92_900_000, 16, 768),
    "timm/resnet18.a1_in1k": (11_200_000, 32, 512),
    "timm/resnet50.a1_in1k": (23_500_000, 32, 2048),
}
_LARGE_WEIGHTS = 10**9  # above which a frozen model is fetched and held in 16 bits
_LAUNCHES_A_LAYER, _ENCODER_LAUNCHES = 30, 500  # going forward
_PASSES = 3  # over each activation, as it is written and read


@dataclass(frozen=True)
class LanguageModelShape:
    layers: int
    width: int
    heads: int
    vocabulary: int

    @property
    def layer_weights(self) -> int:
        return 12 * self.layers * self.width**2

    @property
    def is_large(self) -> bool:
        return self.layer_weights > _LARGE_WEIGHTS

    @property
    def weights(self) -> int:
        """A large model's head is apart from its embeddings."""
        return self.layer_weights + (1 + self.is_large) * self.vocabulary * self.width

    @property
    def stored_bytes(self) -> int:
        return (2 if self.is_large else 4) * self.weights

    @property
    def frozen_bytes(self) -> int:
        """With what is converted for use: the head to fp32, or else the layers to bf16."""
        copies = 4 * self.vocabulary * self.width if self.is_large else 2 * self.layer_weights
        return self.stored_bytes + copies

    def activation_bytes(self, positions: int, trained: bool = False) -> int:
        """Of one sequence, if attention keeps its weights, which fused kernels do not."""
        widths, weights = (46, 9) if trained else (26 if self.is_large else 30, 4)
        return self.layers * positions * (widths * self.width + weights * self.heads * positions)

    def cache_bytes(self, positions: int) -> int:
        return 4 * self.layers * self.width * positions

    def forward(self, positions: float, context: float, logits: float = 0) -> Work:
        """Over `positions`, which each attend to about half of `context`."""
        per_position = 2 * (self.layer_weights + self.layers * self.width * context)
        flops = positions * per_position + logits * 2 * self.vocabulary * self.width
        return Work(flops, _PASSES * positions * 26 * self.layers * self.width)

    def call(self) -> Work:
        """What a forward pass costs, however small its batch."""
        return Work(traffic=2 * self.weights, launches=_LAUNCHES_A_LAYER * self.layers)


@dataclass(frozen=True)
class EncoderShape:
    weights: int
    side: int
    tokens: int
    width: int

    @property
    def _flops(self) -> float:
        """Within a quarter for the ResNets, and for a ViT with patches of 16 pixels."""
        return 2 * self.weights * (self.side / 16) ** 2

    @property
    def activation_bytes(self) -> float:
        return self._flops / 400

    def forward(self, images: float, at_once: int) -> Work:
        each = Work(self._flops, _PASSES * self.activation_bytes, _ENCODER_LAUNCHES / at_once)
        return each * images


def _files(source: str, manifest: str, pattern: str) -> list[Path]:
    folders = (Path(source).expanduser(), Path(manifest).parent)
    return next(filter(None, ([*folder.glob(pattern)] for folder in folders)), [])


def _hub_name(source: str) -> str:
    return source.removeprefix("hf-hub:").partition("@")[0]


def language_model_shape(source: str, manifest: str) -> LanguageModelShape:
    config = _LANGUAGE_MODELS.get(_hub_name(source), {})
    try:
        for file in _files(source, manifest, "config.json"):
            config = json.loads(file.read_bytes())
        config = config.get("text_config", config)
        return LanguageModelShape(
            layers=config.get("n_layer") or config["num_hidden_layers"],
            width=config.get("n_embd") or config["hidden_size"],
            heads=config.get("n_head") or config["num_attention_heads"],
            vocabulary=config["vocab_size"],
        )
    except (AttributeError, KeyError, ValueError):
        raise Unknown(f"the shape of {source}") from None


def encoder_shape(entry: EncoderEntry, manifest: str) -> EncoderShape:
    """An encoder that is not known is sized by its file, and taken for a ViT or a ResNet-50."""
    if not (known := _ENCODERS.get(_hub_name(entry.source))):
        if not (files := _files(entry.source, manifest, "*model*.[sb]*")):
            raise Unknown(f"the shape of {entry.source}")
        weights = max(file.stat().st_size for file in files) // 4
        known = (weights, 16, 1024) if "vit" in entry.source.lower() else (weights, 32, 2048)
    weights, stride, width = known
    rows = 1 if entry.pooled else entry.grid or max(1, entry.image_size // stride)
    return EncoderShape(weights, entry.image_size, rows**2, width)
