"""Rules that judge a raw output against its question's answers."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lowshot.metavl.vqa_metric import REFERENCES, normalise, vqa_accuracy

# Outputs -> the nearest candidate answer to each.
Matcher = Callable[[Sequence[str]], Sequence[str]]

_END_OF_ANSWER = re.compile(r"\n|[.,](?![0-9])|[!?]|Question:|Answer:|Please answer")


class Verdict(NamedTuple):
    score: float
    match: str | None = None  # the candidate, where matching decided


def _settled_or_matched(
    settled: Sequence[bool | None], texts: Sequence[str], match: Matcher
) -> list[bool | str]:
    """Each settled verdict as it is, and the nearest candidate for each of the others."""
    open_texts = sorted({t for t, verdict in zip(texts, settled, strict=True) if verdict is None})
    nearest = dict(zip(open_texts, match(open_texts), strict=True)) if open_texts else {}
    return [
        nearest[t] if verdict is None else verdict
        for t, verdict in zip(texts, settled, strict=True)
    ]


def _authors_shortcut(output: str, gold: str) -> bool | None:
    if gold.isdigit() and output == gold:
        return True
    # As substrings: "snow" and "eyes" count, and "yes no" is right for both yes and no.
    if "yes" in output or "no" in output:
        return gold in output
    return None


def authors(outputs: Sequence[str], golds: Sequence[str], match: Matcher) -> list[Verdict]:
    """The rule behind the published numbers. It has no general exact match."""
    texts = [output.lower().removesuffix(".") for output in outputs]
    settled = [
        _authors_shortcut(text, gold) if output else False
        for output, text, gold in zip(outputs, texts, golds, strict=True)
    ]
    return [
        Verdict(float(found)) if isinstance(found, bool) else Verdict(float(found == gold), found)
        for found, gold in zip(_settled_or_matched(settled, texts, match), golds, strict=True)
    ]


def matched(outputs: Sequence[str], golds: Sequence[str], match: Matcher) -> list[Verdict]:
    """The paper's description: a normalised exact match, or else the nearest candidate."""
    texts, wanted = [*map(normalise, outputs)], [*map(normalise, golds)]
    settled = [
        False if not text else True if text == gold else None
        for text, gold in zip(texts, wanted, strict=True)
    ]
    return [
        Verdict(float(found))
        if isinstance(found, bool)
        else Verdict(float(normalise(found) == gold), found)
        for found, gold in zip(_settled_or_matched(settled, texts, match), wanted, strict=True)
    ]


def short_answer(output: str) -> str:
    """An output cut where its answer ends, then normalised: what the official metrics expect."""
    return normalise(_END_OF_ANSWER.split(output.strip(), maxsplit=1)[0])


def official(output: str, gold: str, answers: Sequence[str]) -> Verdict:
    """The dataset's own metric: ten-answer accuracy, or an exact match where it has no ten."""
    answer = short_answer(output)
    if len(answers) == REFERENCES:
        return Verdict(vqa_accuracy(answer, answers))
    return Verdict(float(bool(answer) and answer == normalise(gold)))
