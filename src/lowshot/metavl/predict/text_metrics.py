"""MetaICL's metrics: macro-F1 for classification, else accuracy."""

from collections.abc import Sequence
from statistics import fmean

from lowshot.core.files import Json


def macro_f1(golds: Sequence[str], chosen: Sequence[str]) -> float:
    """Over the classes that are some row's gold answer."""
    hits = [gold for gold, choice in zip(golds, chosen, strict=True) if gold == choice]
    return fmean(
        2 * hits.count(label) / (golds.count(label) + chosen.count(label))
        for label in sorted(set(golds))
    )


def accuracy(golds: Sequence[str], chosen: Sequence[str]) -> float:
    return fmean(gold == choice for gold, choice in zip(golds, chosen, strict=True))


def task_score(rows: Sequence[Json], runs: Sequence[Sequence[str]]) -> Json:
    """`runs` has the chosen options under each set of demonstrations."""
    is_classification = len({frozenset(row["options"]) for row in rows}) == 1
    metric = macro_f1 if is_classification else accuracy
    golds = [row["output"].strip() for row in rows]
    scores = [metric(golds, [choice.strip() for choice in run]) for run in runs]
    return {"metric": metric.__name__, "rows": len(rows), "score": fmean(scores), "runs": scores}
