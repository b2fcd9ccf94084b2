"""One labelled file -> a pool to train on, and a test set."""

import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json, write_json
from lowshot.core.parquet import write_rows
from lowshot.core.streams import derive_seed
from lowshot.data.folder import Member
from lowshot.data.tables.reader import read_columns
from lowshot.labelling.settings import LabelColumns, TestSplit
from lowshot.samplesize.classifier.prepare_texts import class_name

MIN_TEXTS, MAX_TEXTS, MAX_CLASSES = 50, 2_000_000, 5_000


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _loosely(label: str) -> str:
    """What two spellings of one class have in common."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".,;")


def read_labels(path: Path, settings: LabelColumns) -> tuple[dict[str, str], Json]:
    """The label of each distinct text, and counts of the rows that were left out."""
    wanted = [*settings.text_columns, settings.label_column]
    rows = read_columns(Member(path), wanted, settings.columns)
    votes: dict[str, list[str]] = defaultdict(list)
    spellings: dict[str, tuple[str, int]] = {}
    left_out = {"unlabelled": 0, "empty": 0}
    for line, (*parts, cell) in rows:
        text, label = _tidy(" ".join(parts)), class_name(_tidy(cell))
        if not (text and label):
            left_out["empty" if label else "unlabelled"] += 1
            continue
        first, first_line = spellings.setdefault(_loosely(label), (label, line))
        if label != first:
            raise LowshotError(
                f"{path}, line {line}: the label {label[:30]!r} is {first[:30]!r} on line "
                f"{first_line}. Spell them alike, or rename one if they are two classes."
            )
        votes[text].append(label)
    # A text counts once: a copy in the test set would reward learning it by heart.
    labels = {text: Counter(sorted(each)).most_common(1)[0][0] for text, each in votes.items()}
    return labels, {
        "rows": len(rows),
        **left_out,
        "repeated": sum(len(each) - 1 for each in votes.values()),
        "conflicting": sum(len(set(each)) > 1 for each in votes.values()),
    }


def _check(path: Path, column: str, counts: Counter[str]) -> None:
    if not MIN_TEXTS <= counts.total() <= MAX_TEXTS:
        cure = "Label more first" if counts.total() < MIN_TEXTS else "Save a sample of them"
        raise LowshotError(
            f"{path} has {counts.total():,} distinct texts with a {column!r}, and a forecast takes "
            f"{MIN_TEXTS} to {MAX_TEXTS:,}. {cure}, or check text_columns and label_column."
        )
    if not 2 <= len(counts) <= min(MAX_CLASSES, counts.total() // 2):
        raise LowshotError(
            f"{path}: the column {column!r} has {len(counts):,} distinct value(s) for "
            f"{counts.total():,} texts, such as {[label[:30] for label in counts][:3]}. Set "
            f"label_column to a column of 2 to {MAX_CLASSES:,} classes that recur."
        )


def set_aside(labels: dict[str, str], settings: TestSplit) -> set[str]:
    """The test texts: the same share of each class, as nearly as whole rows allow."""
    counts, seen = Counter(labels.values()), Counter[str]()
    place = {}
    # In an order that each text has by itself, so that the split hardly moves as rows come and go.
    for text in sorted(labels, key=lambda text: derive_seed(settings.seed, "test", text)):
        label = labels[text]
        # Each class is spread evenly from 0 to 1, but a class's only text is for training.
        place[text] = (seen[label] + 0.5) / counts[label] if counts[label] > 1 else 1
        seen[label] += 1
    rows = min(round(settings.share * len(labels)), settings.max_rows)
    return set(sorted(place, key=place.__getitem__)[:rows])


def prepare_labels(
    columns: LabelColumns, test: TestSplit, path: Path, texts_file: Path, summary_file: Path
) -> None:
    labels, facts = read_labels(path, columns)
    counts = Counter(labels.values())
    _check(path, columns.label_column, counts)
    test_texts = set_aside(labels, test)
    tested = Counter(labels[text] for text in test_texts)
    if len(tested) < 2:
        raise LowshotError(
            f"{path}: all {len(test_texts)} test rows would have the label {next(iter(tested))!r}, "
            "as the other classes are so rare. Label more of those, or raise forecast.test.share."
        )
    rows = [
        {"split": "test" if text in test_texts else "pool", "text": text, "label": labels[text]}
        for text in sorted(labels)
    ]
    write_rows(texts_file, rows)
    classes = [
        {"label": label, "pool": counts[label] - tested[label], "test": tested[label]}
        for label in sorted(counts)
    ]
    write_json(summary_file, facts | {"classes": classes})
