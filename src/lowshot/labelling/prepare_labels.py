"""One labelled file -> a pool to train on, and a test set."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json, write_json
from lowshot.core.parquet import write_rows
from lowshot.core.streams import derive_seed
from lowshot.labelling.near_duplicates import near_duplicate_groups
from lowshot.labelling.read_labels import MAX_TEXTS, read_labels
from lowshot.labelling.settings import LabelColumns, TestSplit

MIN_TEXTS, MAX_CLASSES = 50, 5_000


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


def set_aside(
    texts: Sequence[str], labels: Sequence[str], groups: Sequence[int], settings: TestSplit
) -> set[int]:
    """The groups to test on: the same share of each class, as nearly as whole groups allow.

    A text's group is the index of the first text among its near-duplicates.
    """
    sizes, counts = Counter(groups), Counter(labels[group] for group in groups)
    seen, place = Counter[str](), {}
    # In an order that each text has by itself, so that the split hardly moves as rows come and go.
    for group in sorted(sizes, key=lambda group: derive_seed(settings.seed, "test", texts[group])):
        label, size = labels[group], sizes[group]
        # Each class is spread evenly from 0 to 1, but a group that is most of one is for training.
        if 2 * size <= counts[label]:
            place[group] = (seen[label] + size / 2) / counts[label]
        seen[label] += size
    wanted = min(round(settings.share * len(texts)), settings.max_rows)
    chosen, tested, rows = set(), set(), 0
    for group in sorted(place, key=place.__getitem__):
        label, size = labels[group], sizes[group]
        # Large groups can fill the split before a class has had its turn.
        is_owed = (
            len(sizes) < len(texts) and label not in tested and wanted * counts[label] >= len(texts)
        )
        if (rows < wanted or is_owed) and rows + size <= settings.max_rows:
            chosen.add(group)
            tested.add(label)
            rows += size
    return chosen


def prepare_labels(
    columns: LabelColumns, test: TestSplit, path: Path, texts_file: Path, summary_file: Path
) -> None:
    label_of, facts = read_labels(path, columns)
    counts = Counter(label_of.values())
    _check(path, columns.label_column, counts)
    texts = sorted(label_of)
    labels, groups = [label_of[text] for text in texts], near_duplicate_groups(texts)
    near = sum(size for size in Counter(groups).values() if size > 1)
    chosen = set_aside(texts, labels, groups, test)
    tested = Counter(label for label, group in zip(labels, groups, strict=True) if group in chosen)
    if len(tested) < 2 and 2 * near > len(texts):
        at = next(at for at, group in enumerate(groups) if group != at)
        raise LowshotError(
            f"{path}: {near:,} of {len(texts):,} texts nearly repeat another, as "
            f"{texts[at][:80]!r} does {texts[groups[at]][:80]!r}, which leaves nothing new to test "
            "on. Label more varied texts, or remove the wording that all share."
        )
    if len(tested) < 2:
        raise LowshotError(
            f"{path}: all {tested.total()} test rows would have the label "
            f"{next(iter(tested or counts))!r}, as the other classes are so rare. Label more of "
            "those, or raise forecast.test.share."
        )
    rows: list[Json] = [
        {"split": "test" if group in chosen else "pool", "text": text, "label": label}
        # Only where needed: for any other file, a new column would retrain its classifiers.
        | ({"group": group} if near else {})
        for text, label, group in zip(texts, labels, groups, strict=True)
    ]
    write_rows(texts_file, rows)
    classes = [
        {"label": label, "pool": counts[label] - tested[label], "test": tested[label]}
        for label in sorted(counts)
    ]
    write_json(summary_file, facts | {"near_duplicates": near, "classes": classes})
