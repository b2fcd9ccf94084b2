"""The rows of questions.parquet, and instructions.json."""

from typing import TypedDict

__fingerprinted__ = False


class QuestionFields(TypedDict):
    """What a prediction keeps of its question."""

    image: str
    question: str
    answer: str  # the single gold answer
    answers: list[str]
    answer_type: str


class PreparedQuestion(QuestionFields):
    split: str
    id: str


class InstructionsFile(TypedDict):
    built: bool  # from plain rows, and not read as they were
    rows: dict[str, int]  # of each task
    dropped: dict[str, int]  # each dataset's plain rows that could not be split
