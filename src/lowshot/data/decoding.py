"""Bytes into text, in the encoding that chardet finds."""

import io
import re
from itertools import islice

import chardet

from lowshot.core.errors import LowshotError

# What editors and spreadsheets write. With every codec to choose from, a rare one often wins.
_SAVED_AS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "big5", "cp932", "cp949", "cp874"]
_SAVED_AS += [f"cp{page}" for page in range(1250, 1258)]
_SAVED_AS += ["utf-32", "euc-jp", "koi8-r", "cp866", "iso8859-2", "mac-roman", "cp850"]
# A lone sign fits any code page, and then the common one should win.
_HEAD_START: dict[object, float] = {"Windows-1252": 0.03, "cp850": -0.03}
_CELL, _MOST_CELLS = re.compile(rb'[^\r\n,;\t"]+'), 500


def _is_utf8(text: bytes) -> bool:
    return text.isascii() or text.decode(errors="ignore").encode() == text


def encoding_of(content: bytes, name: object) -> str:
    # A table can be English for megabytes, so chardet gets only the cells that are not ASCII.
    lines = (
        [] if content.isascii() else (line for line in io.BytesIO(content) if not line.isascii())
    )
    every_cell = (cell for line in lines for cell in _CELL.findall(line) if not cell.isascii())
    cells = [*islice(every_cell, _MOST_CELLS)]
    sample = b"\n".join(dict.fromkeys(cells))  # a label on every row is still one word
    found = chardet.detect_all(sample, True, include_encodings=_SAVED_AS)
    best = max(found, key=lambda each: each["confidence"] + _HEAD_START.get(each["encoding"], 0))
    if not (encoding := best["encoding"]):
        raise LowshotError(f"{name} is not text in a known encoding. Save it as CSV in UTF-8.")
    if 2 * sum(map(_is_utf8, cells)) >= len(cells) and not encoding.endswith(("16", "32")):
        for number, line in enumerate(io.BytesIO(content) if cells else (), start=1):
            if not _is_utf8(line):
                raise LowshotError(f"{name}, line {number}: not UTF-8, unlike the rest. Retype it.")
    return encoding.lower()


def decode(content: bytes, name: object) -> str:
    return content.decode(encoding_of(content, name), errors="replace")
