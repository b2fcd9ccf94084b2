"""A dataset's images by id or by path, read from loose files or straight from its zip archives."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from PIL import Image, ImageOps, UnidentifiedImageError

from lowshot.core.digests import digest
from lowshot.core.errors import LowshotError
from lowshot.data.folder import IMAGE_SUFFIXES, DatasetFolder, Member, naming_damage

# COCO's ids are the same in 2014 and 2017, so either year's files serve both years' captions.
_NUMBERED = re.compile(r"(?:COCO_[a-z]+\d{4}_)?0*(\d+)(?:\.0+)?")


def image_id(name: object) -> str:
    """The id in a file's stem or an annotation: `COCO_val2014_000000000042` and 42 give `42`."""
    numbered = _NUMBERED.fullmatch(str(name))
    return numbered[1] if numbered else str(name)


def to_rgb(image: Image.Image) -> Image.Image:
    """The image as a viewer shows it: upright, and on white where it is transparent."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        image = image.point(lambda level: level / 257)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def is_path(image: str) -> bool:
    """A user's table names files; the official datasets give ids."""
    return "." in image or "/" in image


class _Index:
    """The images of a folder and of its archives, by id."""

    def __init__(self, root: Path) -> None:
        self.members: dict[str, Member] = {}
        self.namesakes: dict[str, Member] = {}
        # Loose files come first, so one can replace a broken member of an archive.
        for member in DatasetFolder(root).members():
            if member.name.lower().endswith(IMAGE_SUFFIXES):
                image = image_id(member.name.rpartition(".")[0])
                first = self.members.setdefault(image, member)
                alike = first.name == member.name and bool(first.inner) == bool(member.inner)
                if alike and first is not member:
                    self.namesakes[image] = member
        # Kept open: reading a large archive's index takes about a second.
        archives = {member.path for member in self.members.values() if member.inner}
        self._zips = {path: zipfile.ZipFile(path) for path in archives if path.suffix == ".zip"}

    def read(self, member: Member) -> bytes:
        if member.inner is None:
            return member.read()
        if member.path not in self._zips:
            raise LowshotError(f"{member}: images cannot be read from a tar archive. Unpack it.")
        with naming_damage(member):
            return self._zips[member.path].read(member.inner)


class ImageStore:
    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def _index(self) -> _Index:
        return _Index(self._root)

    def _read(self, image: str) -> tuple[object, bytes]:
        """What to call the image in a message, and its content."""
        if is_path(image):
            path = self._root / image
            try:
                return path, path.read_bytes()
            except OSError as error:
                raise LowshotError(f"{path} cannot be read ({error.strerror}).") from error
        index = self._index
        if not (member := index.members.get(image)):
            raise LowshotError(f"{self._root} has no image with the id {image}.")
        content = index.read(member)
        if (other := index.namesakes.get(image)) and index.read(other) != content:
            raise LowshotError(f"{member} and {other} differ, but share an id.")
        return member, content

    @staticmethod
    def _decode(name: object, content: bytes) -> Image.Image:
        try:
            return to_rgb(Image.open(io.BytesIO(content)))
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            reason = "unknown format" if isinstance(error, UnidentifiedImageError) else error
            raise LowshotError(f"{name} is not readable ({reason}).") from error

    def load(self, image: str) -> Image.Image:
        return self._decode(*self._read(image))

    def check(self, images: Iterable[str]) -> str:
        """Decode every image now, so that a bad one does not stop a training days later.

        Returns a digest of them all, by which a table that lists them changes when they do.
        """
        problems, checksums = [], []
        for image in sorted(set(images)):
            try:
                name, content = self._read(image)
                self._decode(name, content)
                checksums.append(zlib.crc32(content))
            except LowshotError as error:
                problems.append(str(error))
        if problems:
            listed = "".join(f"\n  {problem}" for problem in problems[:10])
            raise LowshotError(
                f"{len(problems)} image(s) must be added or replaced (a loose file in "
                f"{self._root} takes the place of an archive's):{listed}"
            )
        return digest(checksums)
