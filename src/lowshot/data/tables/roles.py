"""The one place that decides which column is the size, the score, the text or the label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from lowshot.core.errors import LowshotError
from lowshot.core.metrics import SCORE, Metric
from lowshot.data.tables.columns import Row, header_key
from lowshot.data.tables.headers import HELD_OUT, TRAINING, Header, are_seeds, header
from lowshot.data.tables.numbers import as_count, as_number, has_spread
from lowshot.data.tables.reading import quoted

_FEWEST_SIZES_ACROSS = 3
_CELLS_TRIED = 200


@dataclass(frozen=True)
class Named:
    """The columns and the metric that a user has named."""

    size: str | None = None
    scores: Sequence[str] = ()
    curves: Sequence[str] = ()
    metric: Metric | None = None
    has_flags: bool = True  # whether the user could have

    def wants(self, found: Metric | None) -> bool:
        """`f1` asks for macro-F1 too."""
        name = self.metric and self.metric.name
        return bool(name and found and found.name in (name, f"macro_{name}"))

    def cure(self, role: str) -> str:
        if self.has_flags:
            return f"Name it with --{role}-column"
        return f"Give that column alone the header `{role}`"


def sizes_across(names: Sequence[str]) -> dict[int, int]:
    """By column, the sizes of a table that has them as headers; else nothing."""
    found = {
        at: size
        for at, each in enumerate(map(header, names))
        if (size := each.size_named) is not None and not each.is_spread and not each.is_training
    }
    sizes = [*dict.fromkeys(found.values())]
    rising = all(a < b for a, b in pairwise(sizes)) or all(a > b for a, b in pairwise(sizes))
    wide = len(sizes) >= _FEWEST_SIZES_ACROSS and max(sizes) >= max(8, 2 * min(sizes))
    # Unlike a row of percentages.
    chosen = all(size % 5 == 0 or size < 5 or size.bit_count() < 3 for size in sizes)
    return found if rising and wide and (chosen or max(sizes) > 100) else {}


def find_scores_header(named: Named, rows: Sequence[Row]) -> Row | None:
    """`rows` are a file's first, split at what may be the wrong delimiter."""
    rows = [row for row in rows if len(row[1]) > 1 and {*"".join(row[1])}.isdisjoint("\t|")]

    def sizes(cells: Sequence[str]) -> list[int]:
        if named.size:
            return [at for at, c in enumerate(cells) if header_key(c) == header_key(named.size)]
        return [at for at, cell in enumerate(cells) if header(cell).is_size]

    def heads_counts(at: int) -> bool:
        below = (cells[c] for _, cells in rows[at + 1 :] for c in sizes(rows[at][1]) if cells[c:])
        return any(map(as_count, below))

    # Not "Samples, 1600" above the table, nor a header that only a semicolon splits rightly.
    worded = [
        at
        for at, (_, cells) in enumerate(rows)
        if sizes(cells) and not any(";" in c or as_number(c) is not None for c in cells)
    ]
    plain = [at for at in worded if any(header(cell).is_metric for cell in rows[at][1])]
    if (
        found := [at for at in plain if heads_counts(at)]
        or [*filter(heads_counts, worded)]
        or plain
    ):
        return rows[found[0]]
    # Else a row of numbers could pass for sizes as headers.
    widest = max(rows, key=lambda row: len(row[1]), default=None)
    return widest if widest and sizes_across(widest[1]) else None


@dataclass(frozen=True)
class Columns:
    """A table by column, with what its user has named."""

    file: object
    headers: Sequence[Header]
    cells: Sequence[Sequence[str]]
    named: Named

    def ask(self, role: str, among: Sequence[int]) -> LowshotError:
        names = quoted([self.headers[at].name for at in among or range(len(self.headers))])
        problem = f"any of {names} could be" if among else f"none of {names} is plainly"
        return LowshotError(f"{self.file}: {problem} the {role}. {self.named.cure(role)}.")

    def find(self, name: str, role: str) -> int:
        found = [at for at, h in enumerate(self.headers) if header_key(h.name) == header_key(name)]
        if len(found) != 1:
            raise LowshotError(
                f"{self.file} must have one column {name!r} for --{role}-column, and has "
                f"{quoted([each.name for each in self.headers])}."
            )
        return found[0]

    def is_numeric(self, at: int) -> bool:
        tried = [*dict.fromkeys(self.cells[at])][:_CELLS_TRIED]
        return any(as_number(cell) is not None or as_count(cell) for cell in tried)

    def _prefer(self, among: list[int], test: Callable[[Header], bool]) -> list[int]:
        return [at for at in among if test(self.headers[at])] or among

    def size(self) -> int | None:
        """None if the sizes are headers."""
        if self.named.size:
            return self.find(self.named.size, "size")
        found = [at for at, each in enumerate(self.headers) if each.is_size]
        if sizes_across([each.name for each in self.headers]) and not (
            found and any(self.headers[at].is_metric for at in range(len(self.headers)))
        ):
            return None
        found = [at for at in found if self.is_numeric(at)] or found
        found = [at for at in found if len({*self.cells[at]}) > 1] or found
        found = self._prefer(found, lambda each: each.key == "size")
        found = self._prefer(found, lambda each: "tokens" not in each.key)
        found = self._prefer(found, lambda each: "train" in each.key)
        if len(found) != 1:
            raise self.ask("size", found)
        return found[0]

    def scores(self, size: int) -> list[int]:
        """Several if each is one model's or one seed's."""
        if self.named.scores:
            return [*dict.fromkeys(self.find(name, "score") for name in self.named.scores)]
        heads = self.headers
        others = [at for at, h in enumerate(heads) if at != size and not h.is_size]
        # Under `accuracy (SD)` may stand the spread alone, or the score with it.
        others = [
            at
            for at in others
            if not heads[at].is_spread or any(map(has_spread, self.cells[at][:_CELLS_TRIED]))
        ]
        others = [at for at in others if self.is_numeric(at) or heads[at].key == "score"]
        found = [at for at in others if heads[at].is_metric]
        unnamed = [
            at
            for at in others
            if at not in found and _may_be_a_score(heads[at]) and self._is_score_like(at)
        ]
        if self.named.metric not in (None, SCORE):
            asked = [at for at in found if self.named.wants(heads[at].named_metric)]
            found = asked or [at for at in found if not heads[at].named_metric] or unnamed or found
        elif unnamed and [heads[at].key for at in found] in (["error"], ["err"], ["errors"]):
            raise self.ask("score", sorted(found + unnamed))  # it may be an error bar
        found = found or unnamed
        # Beside `val_acc`, a plain `acc` is the training score.
        held = [at for at in found if heads[at].says(HELD_OUT)]
        marked = {(heads[at].metric, heads[at].subject) for at in held}
        plain = [at for at in found if not heads[at].says(HELD_OUT | TRAINING)]
        twins = any((heads[at].metric, heads[at].subject) in marked for at in plain)
        # Keras logs `acc`, `loss` and `val_loss`, and a user may mean either metric.
        holds_only_losses = all(heads[at].is_other_scale for at in held)
        if twins and holds_only_losses and not all(heads[at].is_other_scale for at in plain):
            raise self.ask("score", sorted(held + plain))
        found = held if twins else sorted(held + plain)
        found = self._prefer(found, lambda each: not each.is_other_scale)
        found = self._prefer(found, lambda each: each.is_usual_metric)
        found = self._prefer(found, lambda each: each.key == "score")
        found = self._prefer(found, lambda each: not each.is_one_seed)
        found = self._prefer(found, lambda each: each.is_metric and not each.subject)
        seeds = are_seeds([heads[at] for at in found])
        kinds = {(heads[at].words & HELD_OUT, seeds or heads[at].metric) for at in found}
        subjects = {heads[at].key if seeds else heads[at].subject for at in found}
        named = not any(heads[at].is_metric for at in found) and len(kinds) == 1
        if len(kinds) != 1 or (len(subjects) < len(found) and not named):
            raise self.ask("score", found)
        return found

    def _is_score_like(self, at: int) -> bool:
        """Without a telling header: a whole number is more often a setting."""
        cells = [*dict.fromkeys(self.cells[at])][:_CELLS_TRIED]
        values = [value for value in map(as_number, cells) if value is not None]
        whole = all(cell.strip().isdigit() for cell in cells)
        return len(values) > 1 and not (whole and not 10 < max(values) <= 100)


def _may_be_a_score(each: Header) -> bool:
    known = each.is_seed or each.is_repeat or each.is_index or each.is_progress or each.is_measured
    setting = each.key in ("lr", "learningrate", "fraction", "percent", "epochs", "batchsize")
    return each.is_one_seed and not each.is_index if known else not setting


def _is_inside(name: str, column: str) -> bool:
    outer, dot, inner = column.rpartition(".")
    return bool(dot) and header_key(inner) == header_key(name) and "suggestion" not in outer


def text_columns(name: str, names: Sequence[str]) -> list[int]:
    """The candidates: under that name, or else inside an object, as Label Studio's `data.text`."""
    own = [at for at, each in enumerate(names) if header_key(each) == header_key(name)]
    return own or [at for at, each in enumerate(names) if _is_inside(name, each)]


def label_columns(name: str, names: Sequence[str]) -> list[int]:
    """The candidates: under that name, or else where Argilla, Label Studio, Prodigy or spaCy
    puts it."""
    keys = [*map(header_key, names)]
    places = [name, f"{name}.responses", f"responses.{name}", "annotations"]
    if header_key(name) == "label":  # a column that the user names has no stand-in
        places += ["accept", "cats", "labels", "annotation"]
    for place in places:
        if found := [at for at, key in enumerate(keys) if key == header_key(place)]:
            return found
    return text_columns(name, names)
