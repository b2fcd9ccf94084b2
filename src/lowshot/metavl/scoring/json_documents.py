"""The records of JSON files that are no tables, such as VQA's annotations."""

import json
import re
from collections.abc import Mapping
from typing import Any

from lowshot.data.decoding import decode
from lowshot.data.folder import Member
from lowshot.data.tables.limits import read_within_limit

# The lists of VQA's annotations, TextVQA's, and lmms-eval's early logs.
_WRAPPERS = ("annotations", "data", "logs")
_PERSON = {"answer", "answer_id", "answer_confidence", "raw_answer"}


def record_cells(record: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in record.items()
        if value not in (None, "")
    }


def _slimmed(record: dict[str, Any]) -> Any:
    """VQA's annotations have millions of objects of which only the text is used."""
    return record["answer"] if {"answer", "answer_id"} <= record.keys() <= _PERSON else record


def json_document(member: Member) -> list[dict[str, str]] | None:
    """The records of a JSON file that is no table: a list under a key, or an object by id."""
    if not member.name.lower().endswith(".json"):
        return None
    text = decode(read_within_limit(member), member)
    try:
        found = json.loads(text, object_hook=_slimmed) if re.match(r"\s*\{", text) else None
    except (ValueError, RecursionError):
        return None  # it may have an object a line, and the reader of tables names a fault
    if not isinstance(found, dict):
        return None
    for key in _WRAPPERS:
        if isinstance(records := found.get(key), list):
            return [record_cells(each) for each in records if isinstance(each, dict)]
    if not all(re.search(r"\d", key) for key in found):
        return None
    return [
        record_cells({"question_id": key} | (each if isinstance(each, dict) else {"answer": each}))
        for key, each in found.items()
    ]
