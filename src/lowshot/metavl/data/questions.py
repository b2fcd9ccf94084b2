"""Readers for the layouts of VQAv2 and OK-VQA, of GQA, and of the MetaVL authors' subsets."""

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from lowshot.core.errors import LowshotError
from lowshot.data.folder import Member
from lowshot.data.images import image_id
from lowshot.data.tables.reader import read_columns
from lowshot.metavl.data.answers import commonest
from lowshot.metavl.data.json_records import read_records, text_field


class Question(NamedTuple):
    id: str
    image: str
    question: str
    answer: str  # the single gold answer
    answers: list[str]  # every annotator's
    answer_type: str


def read_vqa(questions: Member, annotations: Member, gold: str) -> list[Question]:
    def annotation(record: Any) -> tuple[str, tuple[str, list[str], str]]:
        # Interned: 4.4 million answers, few of them distinct.
        answers = [sys.intern(text_field(given, "answer")) for given in record["answers"]]
        if not answers:
            raise ValueError("it has no answers")
        majority = record.get("multiple_choice_answer")
        if majority is None:
            majority = commonest(answers)
        answer = answers[0] if gold == "first" else str(majority)
        return str(record["question_id"]), (answer, answers, record.get("answer_type") or "")

    answered = dict(read_records(annotations, "annotations", annotation))

    def question(record: Any) -> Question:
        key = str(record["question_id"])
        if key not in answered:
            raise ValueError(f"question {key} is repeated, or not answered in {annotations}")
        image, text = image_id(record["image_id"]), text_field(record, "question")
        return Question(key, image, text, *answered.pop(key))

    return read_records(questions, "questions", question)


def read_gqa(questions: Member) -> list[Question]:
    def question(item: tuple[str, Any]) -> Question:
        key, record = item
        image, text = image_id(record["imageId"]), text_field(record, "question")
        answer = sys.intern(text_field(record, "answer"))
        kind = sys.intern((record.get("types") or {}).get("structural", ""))
        return Question(key, image, text, answer, [answer], kind)

    return read_records(questions, None, question)


def _wording(question: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", question).split())


def select_subset(questions: Sequence[Question], subset: Member) -> list[Question]:
    """The official questions that a subset file lists, in its order.

    The file has no question ids. An image can have the same question twice; then the file's
    answer tells them apart, and no question is used twice.
    """
    unused = defaultdict(list)
    for question in questions:
        unused[question.image, _wording(question.question)].append(question)
    selected = []
    for line, (image, text, answer) in read_columns(subset, ["image_id", "question", "answer"]):
        matches = unused[image_id(image.strip()), _wording(text)]
        if not matches:
            raise LowshotError(
                f"{subset}, line {line}: the test split has no (further) question {text!r} about "
                f"image {image}. Use the full split, or set `subset: null` for a seeded draw."
            )
        chosen = next((match for match in matches if match.answer == answer), matches[0])
        matches.remove(chosen)
        selected.append(chosen)
    return selected
