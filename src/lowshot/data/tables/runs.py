"""Which rows of a table of scores count, and which of them make one curve."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lowshot.core.errors import LowshotError
from lowshot.data.tables.headers import HELD_OUT, SPREAD, header
from lowshot.data.tables.numbers import as_count, as_number
from lowshot.data.tables.reading import Reading, quoted
from lowshot.data.tables.roles import Columns

_NO_SCORE = re.compile(
    r"\W*|#.*[!?]|#?n/?a|<na>|-?nan|none|null|fail.*|err.*|oom|crash.*|diverged|tbd|pending"
    r"|-?inf|timed? ?out|running|killed|cancell?ed|skipped",
    re.I,
)
_UNFINISHED = re.compile(r"failed|crashed|killed|running|error|oom|cancell?ed|diverged", re.I)
_SUMMARY = re.compile(
    r"\W*(grand |sub)?(totals?|sum|mean|average|avg|overall|median|gesamt|summe|mittelwert|moyenne"
    r"|promedio|итого|среднее|平均|合计|合計)( \(.*)?\W*",
    re.I,
)
_UNTRAINED = re.compile(r"0+([.,]0+)?|(zero|0)[ _-]?shot|untrained", re.I)
_REPEAT = re.compile(
    r"(seed|run|fold|split|rep|trial|resample|[\W\d_])*|(?=.*\d)[\da-f-]{8,}", re.I
)


class Run(NamedTuple):
    """One score, as it is written."""

    line: int
    row: int  # among the table's cells
    size: str
    score: str
    column: int  # of the score


class Selection:
    """Narrows the runs down, and accounts for each row that it leaves out."""

    def __init__(self, table: Columns, runs: list[Run], used: set[int], reading: Reading) -> None:
        self._table, self.runs, self._reading = table, runs, reading
        self._others = [at for at in range(len(table.headers)) if at not in used]
        self._given = [table.find(name, "curve") for name in table.named.curves]

    def _cell(self, run: Run, at: int) -> str:
        return self._table.cells[at][run.row].strip()

    def _values(self, at: int, test: Callable[[str], object] = lambda _: True) -> set[str]:
        return {*filter(test, {self._cell(run, at) for run in self.runs})}

    def _drop(self, reason: str, test: Callable[[Run], object]) -> None:
        kept, lines = [], {}
        for run in self.runs:
            if test(run):
                lines[run.row] = run.line  # a row may hold several scores
            else:
                kept.append(run)
        self.runs = kept
        for line in lines.values():
            self._reading.leave_out(reason, line)

    def _drop_cells(self, reason: str, at: int, values: set[str]) -> None:
        if values:
            self._drop(reason, lambda run: self._cell(run, at) in values)

    def _sizes_of(self, at: int) -> dict[str, set[str]]:
        sizes = defaultdict(set)
        for run in self.runs:
            sizes[self._cell(run, at)].add(run.size)
        return sizes

    def _drop_summaries(self) -> None:
        reason = "with a total, a mean or a spread"
        self._drop(reason, lambda run: _SUMMARY.fullmatch(run.size))
        for at in self._others:
            head = self._table.headers[at]
            if head.is_measured or len(self._values(at)) < 2:
                continue
            self._drop_cells(reason, at, self._values(at, lambda v: v.casefold() in SPREAD))
            if found := self._values(at, _SUMMARY.fullmatch):
                # A mean at every size is a curve, unless it stands beside its own seeds.
                sizes, of_seeds = self._sizes_of(at), head.is_seed or head.is_repeat
                self._drop_cells(reason, at, {v for v in found if of_seeds or len(sizes[v]) < 2})
        if 3 < len(self.runs) < 1_000:
            *rest, last = self.runs
            scores = [as_number(run.score) or 0 for run in rest]
            if as_count(last.size) == sum(as_count(run.size) or 0 for run in rest):
                score = as_number(last.score) or 0
                if any(abs(score * n - sum(scores)) < sum(scores) / 500 for n in (1, len(rest))):
                    self._drop(reason, lambda run: run is last)

    def drop_what_is_no_run(self) -> None:
        self._drop("with no score", lambda run: _NO_SCORE.fullmatch(run.score))
        self._drop("of size 0", lambda run: _UNTRAINED.fullmatch(run.size))
        self._drop_summaries()
        for at in self._others:
            head = self._table.headers[at]
            if head.key in ("status", "state"):
                self._drop_cells("of unfinished runs", at, self._values(at, _UNFINISHED.fullmatch))
            if head.is_measured or at in self._given or len(values := self._values(at)) > 50:
                continue
            # Not a model called "self-training", nor one called "focal loss".
            held = {header(value).subject for value in values if header(value).says(HELD_OUT)}
            training = {v for v in values if header(v).is_training and header(v).subject in held}
            self._drop_cells("with a score on the training set", at, training)
            metrics = {value: header(value) for value in values if head.names_metric(value)}
            wants = self._table.named.wants
            wanted = {value for value, each in metrics.items() if wants(each.named_metric)}
            if wanted := wanted or {v for v, each in metrics.items() if not each.is_other_scale}:
                self._drop_cells("with another metric", at, metrics.keys() - wanted)

    def _is_repeat(self, at: int) -> bool:
        head = self._table.headers[at]
        if head.is_seed or not (head.is_repeat or head.is_index):
            return head.is_seed
        values = self._values(at)
        named = len(values) == len(self.runs) and "id" in head.words
        return named or all(map(_REPEAT.fullmatch, values))

    def _keys(self, columns: Sequence[int]) -> list[tuple[object, ...]]:
        return [(r.size, r.column, *(self._cell(r, at) for at in columns)) for r in self.runs]

    def _tells_apart(self, at: int, beside: Sequence[int]) -> bool:
        return len({*self._keys([*beside, at])}) > len({*self._keys(beside)})

    def _is_crossed(self, at: int) -> bool:
        """Each value at each size, as no outcome would be: `hinge` and `log` under `loss`."""
        sizes = self._sizes_of(at)
        every = {run.size for run in self.runs}
        if any(_REPEAT.fullmatch(value) and as_number(value) is None for value in sizes):
            return False  # a blank, or a remark such as "seed 1"
        return len(every) > 2 and all(each == every for each in sizes.values())

    def _keep_last(self, progress: int, beside: Sequence[int]) -> None:
        steps = [as_number(self._cell(run, progress)) or 0 for run in self.runs]
        keys, last = self._keys(beside), dict[object, float]()
        for key, step in zip(keys, steps, strict=True):
            last[key] = max(step, last.get(key, step))
        early = {r for r, key, step in zip(self.runs, keys, steps, strict=True) if step < last[key]}
        name = quoted([self._table.headers[progress].name])
        self._drop(f"from before a run's last {name}", early.__contains__)

    def curve_columns(self) -> list[int]:
        """Those that tell curves apart. After this, only seeds tell a size's runs apart."""
        table, heads = self._table, self._table.headers
        found = self._given or [
            at for at in self._others if heads[at].key == "curve" and any(self._values(at))
        ]
        varying = [at for at in self._others if at not in found and len(self._values(at)) > 1]
        seeds = [at for at in varying if self._is_repeat(at)]
        progress = [at for at in varying if heads[at].is_progress and table.is_numeric(at)]
        settings = [
            at for at in varying if at not in seeds + progress and not heads[at].is_measured
        ]
        # An index or an id differs in every row, even within one run.
        seeds = [at for at in seeds if heads[at].is_seed or len(self._values(at)) < len(self.runs)]
        is_named, doubtful = bool(found), list[int]()
        for at in sorted(settings, key=lambda at: not heads[at].names_curves):
            counts = Counter(map(len, self._sizes_of(at).values()))
            names = heads[at].is_curve or (heads[at].names_curves and min(counts) > 1)
            if names and not is_named:
                found.append(at)
            elif self._tells_apart(at, found + progress):
                # Beside seeds, a number may as well be an outcome, unless each size has each value.
                outcome = table.is_numeric(at) and not self._tells_apart(
                    at, found + progress + seeds
                )
                sizes = len({run.size for run in self.runs}) if outcome else 2
                (found if min(counts) >= sizes else doubtful).append(at)
        for at in varying:
            is_open = heads[at].may_be_set and self._is_crossed(at)
            if is_open and self._tells_apart(at, found + progress + seeds):
                found.append(at)
        for at in doubtful:
            if self._tells_apart(at, found + progress + seeds):
                raise LowshotError(
                    f"{table.file}: rows of one size differ in {quoted([heads[at].name])}, so they "
                    "may not be seeds of one model. If a column tells curves apart: "
                    f"{table.named.cure('curve')}. If they are seeds, number them in a column "
                    "`seed`."
                )
        for at in progress:
            self._keep_last(at, found + seeds)
        self._reading.columns["seed"] = [heads[at].name for at in seeds]
        self._reading.columns["stage of training"] = [heads[at].name for at in progress]
        return found
