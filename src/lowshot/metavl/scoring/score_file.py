"""Scoring a file of predictions by one rule, on the text as given."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lowshot.core.errors import LowshotError
from lowshot.data.decoding import decode
from lowshot.data.folder import Member
from lowshot.data.tables.limits import read_within_limit
from lowshot.data.tables.reader import TABLE_SUFFIXES, read_columns
from lowshot.metavl.data.answers import commonest, listed, read_answers, separators_for
from lowshot.metavl.scoring import rules
from lowshot.metavl.scoring.vqa_metric import REFERENCES, vqa_accuracy


class Line(NamedTuple):
    number: int
    prediction: str
    answers: list[str]
    gold: str
    shots: str


def _composed(text: str) -> str:
    """A Mac may save an accent apart from its letter."""
    return unicodedata.normalize("NFC", text)


def read_lines(path: Path) -> list[Line]:
    member, lines = Member(path), []
    rows = read_columns(member, ["prediction", "answers"], optional=["answer", "shots"])
    for place, field in ((0, "prediction"), (2, "answer")):
        # One output may look like a list by chance, but not all.
        if all(listed(cells[place]) is not None for _, cells in rows):
            raise LowshotError(f"{member}, line {rows[0][0]}: `{field}` is a list. Give one text.")
    for number, cells in rows:
        prediction, cell, gold, shots = map(_composed, cells)
        try:
            answers = read_answers(cell, separators_for(path, "|;"))
        except ValueError as error:
            raise LowshotError(f"{member}, line {number}: {error}.") from error
        lines.append(Line(number, prediction, answers, gold or commonest(answers), shots))
    return lines


def read_candidates(path: Path) -> list[str]:
    """A run's candidates.json, a JSON list, a table with a column `answer`, or one a line."""
    member = Member(path)
    if member.name.lower().endswith(TABLE_SUFFIXES):
        rows = read_columns(member, ["answer"], aliases={"answer": ["candidate", "candidates"]})
        found = [answer.strip() for _, (answer,) in rows]
        if len(rows) > 1 and found[-1] in ("Total", "TOTAL", "Sum"):
            raise LowshotError(
                f"{member}, line {rows[-1][0]}: this looks like a total. Delete it, or move it up "
                "if it is a candidate."
            )
    elif member.name.lower().endswith(".json"):
        try:
            content = json.loads(decode(read_within_limit(member), member), parse_int=str)
        except (ValueError, RecursionError) as error:
            raise LowshotError(f"{member} is not valid JSON ({error}).") from error
        found = content.get("candidates", []) if isinstance(content, dict) else content
        if not isinstance(found, list) or not all(isinstance(each, str) for each in found):
            raise LowshotError(f"{member} must be a list of texts, or have one as `candidates`.")
    else:
        found = [line.strip() for line in decode(read_within_limit(member), member).splitlines()]
    found = [_composed(each) for each in found if not each.startswith("```")]
    if not any(found):
        raise LowshotError(f"{member} has no candidate answers.")
    return [*dict.fromkeys(filter(None, found))]


@dataclass
class LazyMatcher:
    """Loads the embedder only once an output must be matched."""

    candidates: Sequence[str] | None
    embedder: str

    def __call__(self, texts: Sequence[str]) -> Sequence[str]:
        if not self.candidates:
            raise LowshotError(
                f"{len(texts)} distinct output(s), such as {texts[0][:40]!r}, must be matched to "
                "the nearest candidate answer. Give --candidates."
            )
        from lowshot.metavl.scoring.matching import Embedder

        return Embedder(self.embedder).nearest(self.candidates, texts)


def score_lines(
    path: Path, lines: Sequence[Line], metric: str, match: rules.Matcher
) -> list[float]:
    if metric == "vqa":
        if odd := next((line for line in lines if len(line.answers) != REFERENCES), None):
            raise LowshotError(
                f"{path}, line {odd.number}: the vqa metric is not applicable, as it needs ten "
                f"answers and there are {len(odd.answers)}. Use --metric matched or authors."
            )
        return [vqa_accuracy(line.prediction, line.answers) for line in lines]
    rule = rules.authors if metric == "authors" else rules.matched
    verdicts = rule([line.prediction for line in lines], [line.gold for line in lines], match)
    return [verdict.score for verdict in verdicts]
