"""Image encoders that give a grid of features."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from lowshot.core.errors import LowshotError
from lowshot.metavl.settings import EncoderSettings

_IMAGES_AT_ONCE = 8  # on a CPU, where more would push each layer's result out of the cache


class GridEncoder(nn.Module):
    """Pixels (batch, 3, side, side) -> features (batch, tokens, width), tokens in row order."""

    def __init__(
        self,
        network: nn.Module,
        settings: EncoderSettings,
        mean: Sequence[float],
        std: Sequence[float],
    ) -> None:
        super().__init__()
        self.network: Any = network
        for weight in network.parameters():
            if weight.ndim == 4:  # convolutions are faster so, on a CPU and on tensor cores
                weight.data = weight.data.contiguous(memory_format=torch.channels_last)
        self.settings = settings
        self._mean, self._std = np.array(mean, np.float32), np.array(std, np.float32)

    def pixels(self, image: Image.Image) -> Tensor:
        """CLIP's transform: a bicubic resize of the short side, then a centre crop."""
        side = self.settings.image_size
        width, height = (length * side // min(image.size) for length in image.size)
        left, top = round((width - side) / 2), round((height - side) / 2)
        resized = image.resize((width, height), Image.Resampling.BICUBIC)
        cropped = np.array(resized.crop((left, top, left + side, top + side)), np.float32)
        # In NumPy: torch would start a pool of threads in each worker, and slow down its own.
        return torch.from_numpy((cropped / 255 - self._mean) / self._std).permute(2, 0, 1)

    def feature_map(self, pixels: Tensor) -> Tensor:
        """(batch, width, rows, columns), before any pooling."""
        raise NotImplementedError

    def forward(self, pixels: Tensor) -> Tensor:
        if pixels.is_cpu and len(pixels) > _IMAGES_AT_ONCE and not self.training:
            return torch.cat([*map(self, pixels.split(_IMAGES_AT_ONCE))])
        grid = self.feature_map(pixels.contiguous(memory_format=torch.channels_last))
        if self.settings.grid:
            grid = nn.functional.adaptive_avg_pool2d(grid, self.settings.grid)
        return grid.flatten(2).transpose(1, 2)

    def output_shape(self) -> tuple[int, int]:
        """(tokens, width)."""
        side, was_training = self.settings.image_size, self.training
        with torch.no_grad():
            blank = torch.zeros(1, 3, side, side, device=next(self.parameters()).device)
            _, tokens, width = self.eval()(blank).shape
        self.train(was_training)
        return tokens, width


class OpenClipEncoder(GridEncoder):
    def feature_map(self, pixels: Tensor) -> Tensor:
        output = self.network.forward_intermediates(
            pixels, indices=1, intermediates_only=True, normalize_intermediates=True
        )
        grid: Tensor = output["image_intermediates"][-1]
        return grid


class TimmEncoder(GridEncoder):
    def feature_map(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.network.forward_features(pixels)
        if features.ndim == 3:  # a transformer's tokens, class tokens first
            patches: Tensor = features[:, getattr(self.network, "num_prefix_tokens", 0) :]
            return torch.unflatten(patches.transpose(1, 2), 2, (math.isqrt(patches.shape[1]), -1))
        channels_last = getattr(self.network, "output_fmt", "NCHW") == "NHWC"
        return features.permute(0, 3, 1, 2) if channels_last else features


def _load_open_clip(folder: Path, settings: EncoderSettings) -> GridEncoder:
    import open_clip

    visual = open_clip.create_model(f"local-dir:{folder}", require_pretrained=True).visual
    if isinstance(visual, open_clip.modified_resnet.ModifiedResNet):
        del visual.attnpool  # 30M parameters that the grid does not pass through
    elif tuple(visual.image_size) != (settings.image_size,) * 2:
        raise ValueError(f"it takes images of {visual.image_size} pixels; set its image_size")
    return OpenClipEncoder(visual, settings, visual.image_mean, visual.image_std)


def _load_timm(folder: Path, settings: EncoderSettings) -> GridEncoder:
    import timm

    network = timm.create_model(f"local-dir:{folder}", pretrained=True)
    network.reset_classifier(0)
    if hasattr(network, "set_input_size"):
        network.set_input_size(img_size=(settings.image_size,) * 2)
    trained_on = network.pretrained_cfg
    return TimmEncoder(network, settings, trained_on["mean"], trained_on["std"])


def load_encoder(folder: Path, settings: EncoderSettings) -> GridEncoder:
    # Each loader imports its own library, since either takes seconds.
    load = _load_open_clip if settings.library == "open_clip" else _load_timm
    try:
        encoder = load(folder, settings)
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        raise LowshotError(f"{settings.library} cannot load {folder}: {error}") from error
    return encoder.requires_grad_(settings.trainable).eval()
