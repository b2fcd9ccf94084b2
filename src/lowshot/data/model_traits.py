"""Which pretrained models version 0.1.0 ran wrongly, told from their small files.

Such a model's manifest has a mark, so that nothing made from it then is taken for current.
"""

import json
import re
from pathlib import Path

from lowshot.core.files import Json
from lowshot.data.settings import ModelKind

MARK = "own_head_and_preprocessing"
_LOGIT_KEYS = re.compile(r"logits?_(scal|soft_?cap)|lm_head_multiplier|dim_model_base")
_SPACE_BEFORE = re.compile(r'"Prepend"|"prepend_scheme": "(first|always)"|"add_prefix_space": true')


def _read(file: Path) -> Json:
    return dict(json.loads(file.read_bytes())) if file.is_file() else {}


def _language_model(folder: Path) -> bool:
    config, tokenizer = _read(folder / "config.json"), _read(folder / "tokenizer.json")
    options, config = _read(folder / "tokenizer_config.json"), config.get("text_config", config)
    before = [tokenizer.get("normalizer"), tokenizer.get("pre_tokenizer"), options]
    return bool(
        any(_LOGIT_KEYS.search(key) and value not in (None, 1) for key, value in config.items())
        or options.get("add_bos_token")
        or '"single": [{"SpecialToken"' in json.dumps(tokenizer.get("post_processor"))
        or _SPACE_BEFORE.search(json.dumps(before))
        or (not tokenizer and any(folder.glob("*.model")))
    )


def was_run_wrongly(kind: ModelKind, folder: Path) -> bool:
    if kind == "language_model":
        return _language_model(folder)
    if kind == "open_clip":
        own = _read(folder / "open_clip_config.json").get("preprocess_cfg", {})
        is_cropped = own.get("resize_mode", "shortest") == "shortest"
    elif kind == "timm":
        config = _read(folder / "config.json")
        if config.get("architecture", "").startswith("pit_"):
            return True
        own = config.get("pretrained_cfg", config)
        is_cropped = own.get("crop_mode", "center") == "center"
    else:
        return False
    return not is_cropped or own.get("interpolation", "bicubic") not in ("bicubic", "random")
