"""Whether a table holds labelled texts, and in which columns, where its user has not said."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Self

from lowshot.core.errors import LowshotError
from lowshot.data.folder import Member
from lowshot.data.tables.columns import Row, Survey
from lowshot.data.tables.headers import NOTES, header
from lowshot.data.tables.numbers import as_number
from lowshot.data.tables.reader import read_rows
from lowshot.data.tables.roles import Columns, Named, label_columns, sizes_across, text_columns

_ROWS, _LONGEST_HEADER = 2_000, 40
_PROSE_WORDS, _PROSE_LENGTH, _PROSE_ROWS = 4, 20, 20
_HEADS = {"subject", "title", "headline"}
_BODIES = {"body", "description", "content", "message", "abstract", "article", "review", "text"}
_TEXTS = _HEADS | _BODIES | {"sentence", "tweet", "utterance", "document", "query", "question"}
_PAIRS = [{"premise", "hypothesis"}, {"sentence1", "sentence2"}, {"question1", "question2"}]
_LABELS = {"label", "class", "category", "intent", "sentiment", "topic", "target", "gold", "y"}
_NO_LABELS = {"split", "fold", "annotator", "labeller", "labeler", "rater", "date", "created"}
_GUESSES = {"pred", "predicted", "prediction", "suggestion", "suggested"}


def _is_header(cells: Sequence[str]) -> bool:
    short = all(len(cell) <= _LONGEST_HEADER and as_number(cell) is None for cell in cells)
    return short and sum(map(bool, cells)) > 1 and {*"".join(cells)}.isdisjoint("\t|;")


def _find_header(rows: Sequence[Row]) -> Row | None:
    """Not a title above the table, which has fewer cells than the rows below."""
    width = median(len(cells) for _, cells in rows) if rows else 0
    known = _TEXTS | _LABELS
    possible = [row for row in rows if _is_header(row[1]) and len(row[1]) >= width]
    named = (row for row in possible if any(header(cell).key in known for cell in row[1]))
    first = next((row for row in rows if sum(map(bool, row[1])) >= width), None)
    return next(named, first if first in possible else None)


class NoHeader(LowshotError):
    def __init__(self, file: object) -> None:
        super().__init__(
            f"{file} has texts, and no header. Name its columns in order, as with --columns "
            "label,text."
        )


class _TextSurvey(Survey):
    def no_header(self, rows: Iterable[Sequence[str]]) -> LowshotError:
        rows = [*rows]
        prose = [
            row for row in rows if row[1:] and any(len(c.split()) >= _PROSE_WORDS for c in row)
        ]
        has_texts = 2 * len(prose) >= _PROSE_ROWS
        return NoHeader(self.member) if has_texts else super().no_header(rows)


class FirstRows:
    def __init__(self, file: Path, names: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self._file, self.names, self._count = file, names, len(rows)
        self._heads = [*map(header, names)]
        self._cells = [
            [row[at].strip() for row in rows if row[at:] and row[at].strip()]
            for at in range(len(names))
        ]

    @classmethod
    def read(cls, file: Path, columns: Sequence[str] | None = None) -> Self:
        find = (lambda _: None) if columns else _find_header
        survey = _TextSurvey(Member(file), ["text", "label"], columns, find=find)
        rows = [cells for _, cells in islice(read_rows(survey), _ROWS)]
        return cls(file, survey.header, rows)

    def _is_prose(self, at: int) -> bool:
        cells, key = self._cells[at], self._heads[at].key
        if (
            not cells
            or cells[0].startswith(("{", "[{", "http"))
            or self._heads[at].says(NOTES - _TEXTS)
        ):
            return False
        if as_number(cells[0]) is not None and as_number(cells[-1]) is not None:
            return False
        varied = 2 * len({*cells}) > len(cells)
        if key in _TEXTS or any(key in pair for pair in _PAIRS):
            return varied or key in _BODIES
        long = median(
            len(cell.split()) / _PROSE_WORDS
            if cell.isascii()
            else len(cell.encode()) / _PROSE_LENGTH
            for cell in cells
        )
        return varied and long >= 1 and len(cells) >= _PROSE_ROWS

    @property
    def has_texts(self) -> bool:
        """A table of scores may have a column of prose too, such as each run's description."""
        texts = text_columns("text", self.names)
        if texts and label_columns("label", self.names):
            return True
        sizes = any(
            head.is_size and not head.says(frozenset(_LABELS)) and cells and as_number(cells[0])
            for head, cells in zip(self._heads, self._cells, strict=True)
        )
        if sizes_across(self.names) or (sizes and any(head.is_metric for head in self._heads)):
            return False
        return bool(texts) or any(map(self._is_prose, range(len(self.names))))

    def _ask(self, role: str, among: Sequence[int]) -> LowshotError:
        return Columns(self._file, self._heads, self._cells, Named()).ask(role, among)

    def texts(self, label: str | None) -> list[str]:
        """A subject goes with its body. Other prose may be a reply that gives the label away."""
        if text_columns("text", self.names):
            return ["text"]
        taken = label_columns(label, self.names) if label else []
        found = [at for at in range(len(self.names)) if at not in taken and self._is_prose(at)]
        keys = {self._heads[at].key for at in found}
        is_pair = len(found) == 2 and (keys in _PAIRS or (keys & _HEADS and keys & _BODIES))
        if len(found) != 1 and not is_pair:
            raise self._ask("text", found)
        return [self.names[at] for at in found]

    def _has_classes(self, at: int) -> bool:
        cells, head = self._cells[at], self._heads[at]
        if head.says(frozenset(_NO_LABELS | _GUESSES) | NOTES) or head.is_index:
            return False
        # In a long file that is sorted, the first rows may have one class, or none.
        fewest = 0 if self._count == _ROWS else 2
        return fewest <= len({*cells}) <= max(len(cells) / 2, 2)

    def label(self, texts: Sequence[str]) -> str:
        if label_columns("label", self.names):
            return "label"
        taken = {at for name in texts for at in text_columns(name, self.names)}
        found = [at for at in range(len(self.names)) if at not in taken and self._has_classes(at)]
        found = [at for at in found if self._heads[at].says(frozenset(_LABELS))] or found
        if len(found) != 1:
            raise self._ask("label", found)
        name = self.names[found[0]]
        if name.strip() in self._cells[found[0]]:
            raise NoHeader(self._file)  # its first row is data
        return name
