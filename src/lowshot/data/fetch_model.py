"""Bringing a pretrained model into a folder, so that later stages run offline."""

import shutil
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

import huggingface_hub

from lowshot.core.digests import sha256
from lowshot.core.errors import LowshotError
from lowshot.core.files import write_json
from lowshot.data.model_traits import MARK, was_run_wrongly
from lowshot.data.settings import FetchModel, ModelKind

_SMALL_FILES = ("*.json", "*.txt", "*.model")
_EXPORTS = ("onnx/*", "openvino/*", "coreml/*", ".*")
_PROBE_SECONDS = 15

WAYS_ROUND_THE_HUB = (
    "Check the model's name, set HF_ENDPOINT to a mirror of the hub, or give a folder instead."
)


def needed_files(names: Sequence[str], kind: ModelKind) -> list[str]:
    """The configuration, the tokenizer and one copy of the weights, out of a repository's files."""

    def matching(*patterns: str) -> list[str]:
        return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]

    stems = ["open_clip_"] if kind == "open_clip" else ["", "[0-9]*/"]
    safetensors = matching(*(f"{stem}model*.safetensors" for stem in stems))
    weights = safetensors or matching(*(f"{stem}pytorch_model*.bin" for stem in stems))
    if not weights:
        raise LowshotError(f"there are no {kind} weights among the files {sorted(names)[:20]}.")
    templates = matching("*.jinja") if kind == "released" else []
    return sorted({*matching(*_SMALL_FILES), *templates, *weights} - {*matching(*_EXPORTS)})


def fetch_model(settings: FetchModel, local_folder: Path | None, manifest: Path) -> None:
    """Put the model's files beside `manifest`, which lists them with their checksums."""
    if local_folder:
        commit, names = None, _copy(local_folder, settings.kind, manifest.parent)
    else:
        commit, names = _download(settings, manifest.parent)
    files = {name: sha256(manifest.parent / name) for name in names}
    content = {"repository": settings.repository, "commit": commit, "files": files}
    mark = {MARK: True} if was_run_wrongly(settings.kind, manifest.parent) else {}
    write_json(manifest, content | mark)


def _copy(source: Path, kind: ModelKind, target: Path) -> list[str]:
    present = [path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()]
    names = needed_files(present, kind)
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
    return names


def hub_refusal(repository: str, revision: str | None) -> str | None:
    try:
        huggingface_hub.model_info(repository, revision=revision, timeout=_PROBE_SECONDS)
    except Exception as error:  # as in `_download`
        return str(error).partition("\n")[0] or type(error).__name__
    return None


def _download(settings: FetchModel, target: Path) -> tuple[str, list[str]]:
    repository = settings.repository
    try:
        info = huggingface_hub.model_info(repository, revision=settings.revision)
        names = needed_files([file.rfilename for file in info.siblings], settings.kind)
        for name in names:
            huggingface_hub.hf_hub_download(repository, name, revision=info.sha, local_dir=target)
    # The hub's client raises its HTTP library's errors as they are, with no common base.
    except Exception as error:
        raise LowshotError(
            f"could not fetch the model {repository}: {error}\n" + WAYS_ROUND_THE_HUB
        ) from error
    return info.sha, names
