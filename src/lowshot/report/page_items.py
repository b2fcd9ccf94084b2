"""A paper's tables and figures, as the page shows them."""

import base64
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from lowshot.core.files import Json
from lowshot.report.table import Table

# A larger PNG holds photographs, which take a tenth of the room as WebP.
_LARGEST_PNG_BYTES = 300_000
_WEBP_QUALITY = 85
# At this size a figure's type is about as large as the page's.
_PIXELS_PER_INCH = 120


class Picture(NamedTuple):
    address: str
    width: int  # on the page, in pixels
    height: int


class Compared(NamedTuple):
    """A line of comparison.csv, with this run's words for its place and its number."""

    fields: Mapping[str, str]
    row: str
    column: str
    reproduced: str


class PageItem(NamedTuple):
    id: str  # the stem of its files
    entry: Json  # its title, section and caption
    table: Table | None = None
    picture: Picture | None = None
    # By the keys of row and column.
    compared: Mapping[tuple[str, str], Compared] = {}


def _picture(path: Path) -> Picture:
    content, kind = path.read_bytes(), "png"
    image = Image.open(io.BytesIO(content))
    if len(content) > _LARGEST_PNG_BYTES:
        file, kind = io.BytesIO(), "webp"
        image.convert("RGB").save(file, kind, quality=_WEBP_QUALITY, method=1)
        content = file.getvalue()
    size = (round(side * _PIXELS_PER_INCH / image.info["dpi"][0]) for side in image.size)
    return Picture(f"data:image/{kind};base64,{base64.b64encode(content).decode()}", *size)


def _compared(table: Table, fields: Mapping[str, str]) -> Compared:
    row, column = fields["row"], fields["column"]
    cell = table.cell(row, column)
    return Compared(
        fields,
        next((", ".join(each.labels) for each in table.rows if each.key == row), row),
        next((each.title for each in table.columns if each.key == column), column),
        # The status says why a cell is empty, and the interval has a column of its own.
        cell.text.partition(" (")[0] if cell and cell.text != fields["status"] else "",
    )


def items_of(
    chapter: Json,
    table_of: Callable[[str], Table],
    figures: Mapping[str, Path],
    comparison: Sequence[Mapping[str, str]],
) -> Iterator[PageItem]:
    """`table_of` and `figures` go by the stems of their files."""
    for entry in chapter["exhibits"]:
        stem = f"{chapter['name']}_{entry['name']}"
        if entry["kind"] == "figure":
            yield PageItem(stem, entry, picture=_picture(figures[stem]))
        else:
            table = table_of(stem)
            compared = {
                (fields["row"], fields["column"]): _compared(table, fields)
                for fields in comparison
                if f"{fields['paper']}_table{fields['table']}" == stem
            }
            yield PageItem(stem, entry, table, compared=compared)
