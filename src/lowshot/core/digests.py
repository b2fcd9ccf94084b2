"""Digests that identify values and files by content."""

import hashlib
import json
import zipfile
from pathlib import Path


def canonical_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(value: object) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


def sha256(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def content_id(path: Path) -> str:
    """Identify a file or folder by what it holds, wherever it lies."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        visible = [file for file in files if not file.name.startswith(".")]
        return digest([(file.relative_to(path).as_posix(), content_id(file)) for file in visible])
    if path.suffix == ".zip" and zipfile.is_zipfile(path):
        # The index has a checksum of each member, which spares reading 20 GB of images.
        with zipfile.ZipFile(path) as archive:
            return digest([(m.filename, m.file_size, m.CRC) for m in archive.infolist()])
    return sha256(path)
