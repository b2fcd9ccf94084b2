"""Finding again the demonstrations that a saved prediction names."""

from collections.abc import Callable
from pathlib import Path

from lowshot.metavl.data.formats import PreparedQuestion
from lowshot.metavl.predict.formats import Prediction
from lowshot.metavl.predict.shots import QuestionSet

ShotsOf = Callable[[Prediction], list[PreparedQuestion]]


def demonstrations_in(prepared: Path) -> ShotsOf:
    """Gives a prediction's demonstrations, in the order of its prompt."""
    questions = QuestionSet(prepared)
    row_of = {question_id: row for row, question_id in enumerate(questions.pool["id"].to_pylist())}
    return lambda prediction: [questions.pool_row(row_of[shot]) for shot in prediction["shot_ids"]]
