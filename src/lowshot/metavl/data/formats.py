"""The rows of questions.parquet."""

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
