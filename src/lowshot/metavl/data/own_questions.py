"""A user's own VQA set: a table of image, question and answers."""

from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.streams import shuffled
from lowshot.data.folder import Member
from lowshot.data.images import image_id
from lowshot.data.tables.reader import read_columns
from lowshot.metavl.data.answers import commonest, read_answers, separators_for
from lowshot.metavl.data.questions import Question
from lowshot.metavl.data.settings import OwnQuestions

_ALIASES = {
    "image": ["image_path", "image_file", "image_id", "file", "file_name", "path", "photo"],
    "answers": ["answer"],
}
_SPLITS = {"train": "train", "training": "train"} | dict.fromkeys(
    ["test", "val", "valid", "validation", "dev"], "test"
)


def _spaced(text: str) -> str:
    """A no-break space, as pasted text has, would tokenise and match as no space does."""
    return " ".join(text.split())


def read_own(path: Path, settings: OwnQuestions, name: str = "row") -> list[tuple[str, Question]]:
    """Each question with its split, or with "" where the file gives none."""
    member, found = Member(path), list[tuple[str, Question]]()
    wanted, optional = ["image", "question", "answers"], ["answer", "split", "answer_type"]
    separators = separators_for(path, settings.answer_separators)
    for line, cells in read_columns(member, wanted, optional=optional, aliases=_ALIASES):
        image, question, listed, given, split, kind = (cell.strip() for cell in cells)
        try:
            if not (image and question):
                raise ValueError(f"no {'question' if image else 'image'}. Fill it in")
            if split and split.lower() not in _SPLITS:
                raise ValueError(f"the split is {split!r}. Write train or test")
            if found and bool(split) != bool(found[0][0]):
                raise ValueError("some rows have a split and some none. Give all rows one")
            # In lower case, as the official datasets are: the authors' rule relies on it.
            answers = [_spaced(text).lower() for text in read_answers(listed, separators)]
            if not all(answers):
                raise ValueError("an answer is empty. Fill it in")
        except ValueError as error:
            raise LowshotError(f"{member}, line {line}: {error}.") from error
        gold = answers[0] if settings.gold == "first" else commonest(answers)
        if given not in ("", listed):  # a column `answer` beside `answers`
            gold = _spaced(given).lower()
        # By count, not by line: a title or a blank row must not change a question's shots.
        key, image = f"{name} {len(found) + 1}", image_id(image.replace("\\", "/"))
        asked = Question(key, image, _spaced(question), gold, answers, kind)
        found.append((_SPLITS.get(split.lower(), ""), asked))
    return found


def split_own(
    settings: OwnQuestions, file: Path, train_file: Path | None
) -> tuple[list[Question], list[Question]]:
    """The test questions, and those that demonstrations and candidates come from."""
    rows = read_own(file, settings)
    if train_file:
        train = [question for _, question in read_own(train_file, settings, "training row")]
        return [question for _, question in rows], train
    if not rows[0][0]:
        # By image, so that no demonstration shows the image that is asked about.
        images = sorted({question.image for _, question in rows})
        count = min(len(images) - 1, max(1, round(settings.train_share * len(images))))
        set_aside = set(shuffled(images, count, settings.seed, "own split"))
        rows = [("train" if q.image in set_aside else "test", q) for _, q in rows]
    test, train = ([q for split, q in rows if split == part] for part in ("test", "train"))
    if not (test and train):
        raise LowshotError(
            f"{file} leaves no questions for {'demonstrations' if test else 'testing'}. Give it "
            "two images or more, and both train and test if it has a `split`; or set `train_file`."
        )
    return test, train
