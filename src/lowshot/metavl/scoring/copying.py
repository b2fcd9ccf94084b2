"""How often a model repeats a demonstration's answer."""

from collections import Counter
from collections.abc import Sequence

from lowshot.core.formats import Estimate
from lowshot.metavl.predict.formats import Prediction
from lowshot.metavl.scoring.intervals import estimate
from lowshot.metavl.scoring.rules import short_answer
from lowshot.metavl.scoring.vqa_metric import normalise
from lowshot.metavl.settings import Intervals


def copying(rows: Sequence[Prediction], settings: Intervals) -> dict[str, Estimate]:
    """The share of outputs that equal one of their own shots' answers.

    "Yes" often does so by chance, so beside it stands the share that the same outputs would
    reach against any question's shots.
    """
    outputs = [short_answer(row["prediction"]) for row in rows]
    shown = [{*map(normalise, row["shot_answers"])} - {""} for row in rows]
    prompts_with = Counter(answer for answers in shown for answer in answers)
    copied = [float(output in answers) for output, answers in zip(outputs, shown, strict=True)]
    by_chance = [prompts_with[output] / len(rows) for output in outputs]
    return {
        "copied": estimate(copied, rows, settings),
        "by_chance": estimate(by_chance, rows, settings),
    }
