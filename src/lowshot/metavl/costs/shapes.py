"""The configured models' architectures, with no weights and no download."""

import json
import re
from pathlib import Path
from typing import Any

import torch
import transformers

from lowshot.core.errors import LowshotError
from lowshot.metavl.config import EncoderEntry
from lowshot.metavl.model.encoders import GridEncoder, Preprocessing, TimmEncoder, open_clip_encoder
from lowshot.pipeline.estimator import Unknown

# The shipped configs' models, as their own config.json files describe them.
_LANGUAGE_MODELS: dict[str, dict[str, Any]] = {
    "distilbert/distilgpt2": {"model_type": "gpt2", "n_layer": 6},
    "openai-community/gpt2": {"model_type": "gpt2"},
    "openai-community/gpt2-medium": {
        "model_type": "gpt2",
        "n_layer": 24,
        "n_embd": 1024,
        "n_head": 16,
    },
    "EleutherAI/gpt-j-6b": {"model_type": "gptj"},
}
_CLIP_RESNET = re.compile(r"timm/resnet(\d+(?:x\d+)?)_clip\.\w+")
_SIGLIP = re.compile(r"timm/(ViT-[\w-]+-SigLIP[\w-]*)")
_ANY = Preprocessing((0.5,) * 3, (0.5,) * 3)


def _folder_with(file: str, source: str, manifest: str) -> Path | None:
    folders = (Path(source).expanduser(), Path(manifest).parent)
    return next((folder for folder in folders if (folder / file).is_file()), None)


def language_model_config(source: str, manifest: str) -> Any:
    if folder := _folder_with("config.json", source, manifest):
        return transformers.AutoConfig.from_pretrained(folder, local_files_only=True)
    if known := _LANGUAGE_MODELS.get(source.partition("@")[0]):
        return transformers.AutoConfig.for_model(**known)
    raise Unknown(f"the shape of {source}")


def count_weights(config: Any) -> int:
    with torch.device("meta"):
        return int(transformers.AutoModelForCausalLM.from_config(config).num_parameters())


def _open_clip(entry: EncoderEntry, manifest: str) -> GridEncoder:
    import open_clip

    if folder := _folder_with("open_clip_config.json", entry.source, manifest):
        shape = json.loads((folder / "open_clip_config.json").read_bytes())["model_cfg"]
    elif resnet := _CLIP_RESNET.fullmatch(entry.source.partition("@")[0]):
        shape = open_clip.get_model_config(f"RN{resnet[1]}")
    elif not (name := _SIGLIP.match(entry.source)) or not (
        shape := open_clip.get_model_config(name[1])
    ):
        raise Unknown(f"the shape of {entry.source}")
    text = {"context_length": 4, "vocab_size": 8, "width": 8, "heads": 1, "layers": 1}  # unused
    visual = open_clip.CLIP(shape["embed_dim"], shape["vision_cfg"], text).visual
    try:
        return open_clip_encoder(visual, entry, _ANY)
    except ValueError as error:
        raise LowshotError(f"{entry.source}: {error}.") from error


def _timm(entry: EncoderEntry, manifest: str) -> GridEncoder:
    import timm

    name = entry.source.removeprefix("timm/").partition(".")[0]
    if folder := _folder_with("config.json", entry.source, manifest):
        name = json.loads((folder / "config.json").read_bytes())["architecture"]
    if not timm.is_model(name):
        raise Unknown(f"the shape of {entry.source}")
    network = timm.create_model(name, num_classes=0)
    if hasattr(network, "set_input_size"):
        network.set_input_size(img_size=(entry.image_size,) * 2)
    return TimmEncoder(network, entry, _ANY)


def random_encoder(entry: EncoderEntry, manifest: str) -> GridEncoder:
    return (_open_clip if entry.library == "open_clip" else _timm)(entry, manifest).eval()
