"""The vision-language model: image features, a linear prefix, a frozen language model."""

from collections.abc import Sequence
from typing import Self

from torch import Tensor, nn

from lowshot.core.job import Job
from lowshot.metavl.model.adapters import attach_adapters
from lowshot.metavl.model.features import Features, features_for
from lowshot.metavl.model.language_model import LanguageModel
from lowshot.metavl.model.loading import load_language_model
from lowshot.metavl.settings import Align, AlignJob, Prefix
from lowshot.training.devices import Compute
from lowshot.training.onednn import use_onednn
from lowshot.training.recompute import recompute_blocks
from lowshot.training.weights import load_weights, saved_settings


def visual_prefix(feature_width: int, model_width: int, settings: Prefix) -> nn.Sequential:
    output_norm = nn.LayerNorm(model_width)
    nn.init.constant_(output_norm.weight, settings.initial_gain)
    return nn.Sequential(
        nn.LayerNorm(feature_width) if settings.input_norm else nn.Identity(),
        nn.Linear(feature_width, model_width),
        nn.Dropout(settings.dropout),
        output_norm,
    )


class VisionLanguageModel(nn.Module):
    def __init__(self, features: Features, language_model: LanguageModel, settings: Align) -> None:
        super().__init__()
        self.features = features
        self.language_model = language_model.requires_grad_(False)
        language_model.has_dropout = settings.language_model_dropout
        self.prefix = visual_prefix(features.width, language_model.width, settings.prefix)
        self.adapters = nn.ModuleList()
        if settings.adapter_reduction:
            self.adapters = attach_adapters(language_model, settings.adapter_reduction)
            use_onednn(self.adapters)
        self._settings = settings

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.features.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.train(mode and self._settings.live_batch_norm)
        return self

    def recompute_activations(self) -> None:
        recompute_blocks(self.language_model)
        # A second pass would update live statistics twice.
        if not self._settings.live_batch_norm:
            recompute_blocks(self.features)

    def image_tokens(self, images: Sequence[str]) -> Tensor:
        """(images, tokens, the language model's width), like its word embeddings."""
        frozen = next(self.language_model.parameters())
        tokens: Tensor = self.prefix(self.features(images).to(frozen.device))
        return tokens.to(frozen.dtype)


def build_model(settings: AlignJob, job: Job, compute: Compute) -> VisionLanguageModel:
    """The model as it is before alignment."""
    folder = job.input("language_model").parent
    language_model = load_language_model(folder, compute.dtype, compute)
    if meta_trained := job.optional_input("meta_trained"):
        load_weights(meta_trained, language_model)
    features = features_for(settings.encoder, job)
    return VisionLanguageModel(features, language_model, settings.align).to(compute.device)


def load_aligned(job: Job, compute: Compute) -> VisionLanguageModel:
    weights = job.input("aligned")
    model = build_model(AlignJob.model_validate(saved_settings(weights)), job, compute)
    load_weights(weights, model)
    return model.eval()
