"""Small copies of images, to embed in result files and pages."""

import base64
import io

from lowshot.data.images import ImageStore


def thumbnail(images: ImageStore, image: str, side: int, quality: int) -> str:
    """A base64 JPEG that fits a square of `side` pixels."""
    picture, file = images.load(image), io.BytesIO()
    picture.thumbnail((side, side))
    picture.save(file, "JPEG", quality=quality)
    return base64.b64encode(file.getvalue()).decode()
