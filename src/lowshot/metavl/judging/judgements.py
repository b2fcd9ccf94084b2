"""People's judgements: which answers to put to them, and the files that they give back."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AwareDatetime, Field, PositiveInt, StrictBool, ValidationError

from lowshot.core.digests import digest
from lowshot.core.errors import LowshotError
from lowshot.core.files import FORMAT
from lowshot.core.settings import Seed, Settings
from lowshot.data.decoding import decode
from lowshot.data.folder import Member
from lowshot.data.tables.limits import read_within_limit
from lowshot.metavl.predict.formats import Prediction
from lowshot.metavl.scoring.formats import ScoredPrediction


class JudgedAnswer(NamedTuple):
    """What is judged. It names no model, so a judgement outlives a rerun."""

    dataset: str
    image: str
    question: str
    answer: str

    @classmethod
    def of(cls, row: Prediction) -> "JudgedAnswer":
        return cls(row["dataset"], row["image"], row["question"], row["prediction"].strip())


class Sample(Settings):
    questions: PositiveInt  # of each dataset
    seed: Seed

    def draw(self, rows: Sequence[ScoredPrediction]) -> list[ScoredPrediction]:
        """From rows with one a question. A smaller sample is a part of a larger."""
        order = sorted(rows, key=lambda row: digest([self.seed, row["image"], row["question"]]))
        return order[: self.questions]


class Judgement(Settings):
    dataset: str
    image: str
    question: str
    answer: str
    right: StrictBool


class JudgementFile(Settings):
    format: Annotated[int, Field(ge=1, le=FORMAT)]
    judge: Annotated[str, Field(pattern=r"\S")]
    saved: AwareDatetime
    sample: Sample
    judgements: list[Judgement]


def read_judgements(path: Path) -> JudgementFile:
    text = decode(read_within_limit(Member(path)), path)
    try:
        return JudgementFile.model_validate(json.loads(text))
    except ValidationError as error:
        first = error.errors()[0]
        reason = f"{'.'.join(map(str, first['loc'])) or 'content'}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        reason = str(error)
    raise LowshotError(
        f"{path} is not a file of judgements in format {FORMAT} ({reason}). "
        "Give the file that the judging page saves."
    )


def votes_of(files: Iterable[JudgementFile]) -> dict[JudgedAnswer, list[bool]]:
    """One vote for each judge of an item: that person's latest."""
    votes: dict[JudgedAnswer, dict[str, bool]] = defaultdict(dict)
    for file in sorted(files, key=lambda each: each.saved):
        judge = " ".join(file.judge.casefold().split())
        for each in file.judgements:
            item = JudgedAnswer(each.dataset, each.image, each.question, each.answer)
            votes[item][judge] = each.right
    return {item: [*by_judge.values()] for item, by_judge in votes.items()}
