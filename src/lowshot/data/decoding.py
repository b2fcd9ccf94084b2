"""Bytes into text: Unicode, or the code page that charset_normalizer finds."""

import codecs
import io
import re
from collections import deque
from itertools import islice

from lowshot.core.errors import LowshotError

_WESTERN = "cp1252"
# What Windows and its spreadsheets write: with every codec to choose from, a rare one often wins.
# Of several that fit equally, the first counts.
_CODE_PAGES = ["cp1251", "gb2312", "cp932", "gb18030", "cp950", "euc_kr", "cp1250", _WESTERN]
_CODE_PAGES += [f"cp{page}" for page in (874, *range(1253, 1258))]
# These two are told more surely by their strict cores, since their extensions fit most bytes.
_EXTENDED = {"gb2312": "gb18030", "euc_kr": "cp949"}
_CELL = re.compile(rb"[^\r\n,;\t]+")
_CELLS_SAMPLED, _CHUNK_BYTES = 500, 1 << 20
_IN_A_WORD = re.compile(rb"(?i)[\x81-\x9f\xa1-\xff]{2}|[a-z][\x80-\xff]|[\x80-\xff][a-z]")
# Polish has these two letters where Windows-1252 has a raised 3 and 1.
_POLISH = re.compile(rb"[a-z][\xb3\xb9][a-z]")


def _is_utf8(content: bytes) -> bool:
    chunks = (content[at : at + _CHUNK_BYTES] for at in range(0, len(content), _CHUNK_BYTES))
    try:
        deque(codecs.iterdecode(chunks, "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


def encoding_of(content: bytes, name: object) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if _is_utf8(content):
        return "utf-8-sig"
    from charset_normalizer import from_bytes

    # The library looks at a few stretches, so it is given only cells that tell code pages apart.
    cells = (cell[0] for cell in _CELL.finditer(content) if not cell[0].isascii())
    telling = [*islice(cells, _CELLS_SAMPLED)]
    if 2 * sum(map(_is_utf8, telling)) >= len(telling):
        line = next(n for n, text in enumerate(io.BytesIO(content), start=1) if not _is_utf8(text))
        raise LowshotError(f"{name}, line {line}: not UTF-8, unlike the rest. Retype it.")
    if not (sample := b" ".join(filter(_IN_A_WORD.search, dict.fromkeys(telling)))):
        return _WESTERN  # a lone symbol, such as a plus-minus sign, is in no language
    matches = from_bytes(
        sample,
        steps=1,
        chunk_size=len(sample),
        threshold=1,
        cp_isolation=_CODE_PAGES,
        preemptive_behaviour=False,
    )
    best = matches.best()

    def fits(page: str, chaos: float, coherence: float) -> bool:
        return best is None or any(
            page in match.could_be_from_charset
            and match.chaos <= best.chaos + chaos
            and match.coherence >= best.coherence - coherence
            for match in matches
        )

    # A few accents fit several code pages about as well, and the Western one is the commonest.
    if fits(_WESTERN, 0.45, 0.07) and not _POLISH.search(sample):
        return _WESTERN
    page = next(page for page in _CODE_PAGES if fits(page, 0.005, 0.02))
    return _EXTENDED.get(page, page)


def decode(content: bytes, name: object) -> str:
    return content.decode(encoding_of(content, name), errors="replace")
