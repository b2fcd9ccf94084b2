"""A question's reference answers, as one cell of a table holds them."""

import ast
import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def listed(cell: str) -> list[Any] | None:
    """A list as JSON has it, or as pandas writes one into a CSV."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    try:
        return list(json.loads(cell, parse_int=str, parse_float=str))
    except (ValueError, RecursionError):
        # Python would join the strings that NumPy writes with no commas between them.
        strings = re.findall(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,'"]+""", cell[1:-1])
    if not any(text[0] in "'\"" for text in strings):
        return [part.strip() for part in cell[1:-1].split(",")]
    try:
        return [ast.literal_eval(text) if text[0] in "'\"" else text for text in strings]
    except (ValueError, SyntaxError):
        return None


def read_answers(cell: str, separators: str = "") -> list[str]:
    """Every answer stays text. Raises ValueError if there is none, or one is not text."""
    items = listed(cell.strip())
    if items is None:
        parts = re.split(f"[{re.escape(separators)}]", cell) if separators else [cell]
        items = [part.strip() for part in parts if part.strip()]
    # VQA's own files have an object for each answer.
    answers = [item.get("answer") if isinstance(item, dict) else item for item in items]
    if not answers:
        raise ValueError("no answer. Fill one in")
    if not all(isinstance(answer, str) for answer in answers):
        raise ValueError(f"the answers {cell[:60]} are not all text. Put each in quotes")
    return [*map(str, answers)]


def separators_for(path: Path, separators: str) -> str:
    """None in the formats that have lists: there, one text is one answer."""
    return "" if {".jsonl", ".json", ".parquet"} & {*map(str.lower, path.suffixes)} else separators


def commonest(answers: Sequence[str]) -> str:
    """The first wins a tie."""
    return Counter(answers).most_common(1)[0][0]
