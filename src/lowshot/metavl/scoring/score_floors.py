"""What can be scored with no model and no image."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from lowshot.core.files import Json, read_json, write_json
from lowshot.core.job import Job
from lowshot.metavl.predict.shots import QuestionSet, openings
from lowshot.metavl.scoring.intervals import estimate
from lowshot.metavl.scoring.matching import Embedder
from lowshot.metavl.scoring.names import applicable, scorers_in
from lowshot.metavl.scoring.rules import Matcher, score_outputs
from lowshot.metavl.settings import FloorsJob

# Right for every yes-or-no question under the authors' rule.
BOTH = "yes no"
# An opening with fewer training questions than this tells too little.
_FEWEST_QUESTIONS = 5


class OpeningPrior:
    """The commonest training answer to a question's first words, or to fewer if those are rare."""

    def __init__(self, pairs: Iterable[tuple[str, str]], words: int) -> None:
        self._words = words
        self._answers: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for question, answer in pairs:
            for opening in openings(question, self._words):
                self._answers[opening][answer] += 1

    def answer(self, question: str, without: Iterable[tuple[str, str]] = ()) -> str:
        """`without` are training pairs that must not count."""
        left_out = OpeningPrior(without, self._words)._answers
        for opening in openings(question, self._words):
            counts = self._answers[opening]
            if opening in left_out:
                counts = counts - left_out[opening]
            if counts.total() >= _FEWEST_QUESTIONS:
                break
        return counts.most_common(1)[0][0] if counts else ""


def floors(
    questions: QuestionSet,
    candidates: Sequence[str],
    match: Matcher,
    settings: FloorsJob,
    own: bool = False,
) -> Json:
    """By scorer, each floor's score."""
    test = questions.test

    def scored(outputs: Sequence[str]) -> dict[str, list[float]]:
        found = score_outputs(outputs, test, match, own=own)
        return {s: [v.score for v in found[applicable(s, found)]] for s in scorers_in(found)}

    training = (questions.pool[column].to_pylist() for column in ("question", "answer"))
    pairs = [*zip(*training, strict=True)]
    prior = OpeningPrior(pairs, settings.first_words)
    # A user's test questions may be in the pool too, where each would give its own answer away.
    rows_of = questions.rows_of_image if own else {}
    by_opening = scored(
        [
            prior.answer(q["question"], [pairs[at] for at in rows_of.get(q["image"], [])])
            for q in test
        ]
    )
    constants = {
        answer: scored([answer] * len(test)) for answer in [*candidates[: settings.constants], BOTH]
    }
    found = {}
    for scorer in by_opening:
        best = max(constants, key=lambda answer: sum(constants[answer][scorer]))
        found[scorer] = {
            "constant": {**estimate(constants[best][scorer], test, settings), "answer": best},
            "opening": estimate(by_opening[scorer], test, settings),
        }
    return found


def score_floors(settings: FloorsJob, job: Job) -> None:
    embedder, found = Embedder(str(job.input("embedder").parent)), {}
    files = zip(settings.datasets, job.inputs["questions"], job.inputs["candidates"], strict=True)
    for dataset, questions, candidates_file in files:
        candidates = read_json(candidates_file)["candidates"]
        match = partial(embedder.nearest, candidates)
        own = dataset in settings.own
        found[dataset] = floors(QuestionSet(questions), candidates, match, settings, own)
    limits = {"constants": settings.constants, "first_words": settings.first_words}
    write_json(job.outputs["floors"], limits | {"datasets": found})
