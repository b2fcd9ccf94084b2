"""The lines of predictions.jsonl."""

from lowshot.metavl.data.formats import QuestionFields

__fingerprinted__ = False


class Prediction(QuestionFields):
    dataset: str
    condition: str
    question_id: str
    shots: int
    shot_ids: list[str]
    shot_answers: list[str]  # these and the image as the model got them, after any control
    shown_image: str | None
    prediction: str
