"""The papers' models with random weights, so that nothing is downloaded."""

from dataclasses import dataclass
from pathlib import Path

import open_clip
import torch
import transformers
from open_clip.modified_resnet import ModifiedResNet

from lowshot.data.images import ImageStore
from lowshot.metavl.model.encoders import OpenClipEncoder, Preprocessing
from lowshot.metavl.model.features import LiveFeatures
from lowshot.metavl.model.language_model import LanguageModel
from lowshot.metavl.model.vision_language import VisionLanguageModel
from lowshot.metavl.settings import Align, EncoderSettings
from lowshot.pipeline.config import load_config, read_defaults

PAPER = load_config(read_defaults(Path(__file__).parents[2] / "config"), {})
GPT2, GPTJ = "GPT-2 Medium", "GPT-J"


@dataclass(frozen=True)
class Size:
    """The defaults are the papers' shapes."""

    layers: int | None = None  # at most; in the encoder, for each of its four parts
    batch: int | None = None  # at most
    narrower: int = 1  # divides widths, vocabularies and lengths
    dropout: bool = True

    def depth(self, full: int) -> int:
        return min(full, self.layers or full)

    def rows(self, full: int) -> int:
        return min(full, self.batch or full)


def language_model(name: str, size: Size, dtype: torch.dtype = torch.float32) -> LanguageModel:
    narrower, rate = size.narrower, 0.1 * size.dropout
    others: dict[str, float]
    shared = {"n_head": 16, "bos_token_id": 0, "eos_token_id": 0}
    if name == GPTJ:
        widths = {"vocab_size": 50_400, "n_embd": 4096, "rotary_dim": 64}
        kind, others = transformers.GPTJConfig, {"n_layer": size.depth(28)}
    else:
        widths = {"vocab_size": 50_257, "n_embd": 1024}
        rates = dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], rate)
        kind, others = transformers.GPT2Config, {"n_layer": size.depth(24), **rates}
    config = kind(**shared, **others, **{key: n // narrower for key, n in widths.items()})
    return LanguageModel(transformers.AutoModelForCausalLM.from_config(config, dtype=dtype))


def encoder(size: Size) -> OpenClipEncoder:
    """CLIP's RN50x16."""
    shape = open_clip.get_model_config("RN50x16")["vision_cfg"]
    side = max(64, shape["image_size"] // size.narrower)
    depths, width = [*map(size.depth, shape["layers"])], shape["width"] // size.narrower
    network = ModifiedResNet(depths, output_dim=8, heads=1, image_size=side, width=width)
    del network.attnpool
    for name, weight in network.named_parameters():
        if name.endswith("bn3.weight"):  # it starts at 0, which would leave the blocks unused
            torch.nn.init.constant_(weight, 0.5)
    settings = EncoderSettings(library="open_clip", image_size=side)
    preprocessing = Preprocessing(open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD)
    return OpenClipEncoder(network, settings, preprocessing).eval()


def align_settings(size: Size, adapters: bool) -> Align:
    full = PAPER.metavl.align
    changes = {
        "prefix": full.prefix.model_copy(update={"dropout": full.prefix.dropout * size.dropout}),
        "adapter_reduction": full.adapter_reduction if adapters else None,
        "batch_size": size.rows(full.batch_size),
    }
    return Align.model_validate(dict(full) | changes)


def aligned_model(
    name: str, size: Size, settings: Align, images: ImageStore, dtype: torch.dtype
) -> VisionLanguageModel:
    """As in `build_model`, only GPT-J's frozen weights are held in the compute precision."""
    features = LiveFeatures(encoder(size), images, torch.get_num_threads())
    frozen = language_model(name, size, dtype if name == GPTJ else torch.float32)
    return VisionLanguageModel(features, frozen, settings)
