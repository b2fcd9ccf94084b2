"""The text of a file saved as UTF-8, UTF-16 or Windows-1252."""

import codecs
import re

from lowshot.core.errors import LowshotError


def decode(content: bytes, name: object) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        # Windows-1252 text is hardly ever valid UTF-8 by chance; a damaged UTF-8 file mostly is.
        damaged = content.decode("utf-8", errors="replace")
        invalid = damaged.count("\ufffd")
        if len(re.findall(r"[^\0-\x7f]", damaged)) < 2 * invalid:
            return content.decode("cp1252", errors="replace")
        line = content.count(b"\n", 0, error.start) + 1
        raise LowshotError(
            f"{name}, line {line}: not UTF-8, unlike the rest. Retype it."
        ) from error
