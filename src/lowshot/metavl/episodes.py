"""MetaICL's training sequences: demonstrations and a query from one task."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.streams import stream
from lowshot.metavl.settings import MetaTrain

# MetaICL keeps two places of each example free.
_RESERVED_TOKENS = 2


class Episode(NamedTuple):
    context: list[int]  # the demonstrations and the query's input
    output: list[int]  # the query's output: the only tokens with a loss


@dataclass
class Episodes:
    """One episode a row, with that row as its query. So a larger task is seen more often."""

    rows: Sequence[Json]
    settings: MetaTrain
    encode: Callable[[str], list[int]]

    def __post_init__(self) -> None:
        self._task_rows: dict[str, list[int]] = defaultdict(list)
        for index, row in enumerate(self.rows):
            self._task_rows[row["task"]].append(index)
        for task, indices in self._task_rows.items():
            if len(indices) <= self.settings.demonstrations:
                raise LowshotError(
                    f"the task {task} has {len(indices)} rows, too few for a query and "
                    f"{self.settings.demonstrations} demonstrations. Drop the task, or lower "
                    "metavl.meta_train.demonstrations."
                )

    def members(self, query: int) -> list[Json]:
        """The demonstrations, drawn without replacement from the task's other rows; the query."""
        indices = self._task_rows[self.rows[query]["task"]]
        count = self.settings.demonstrations
        random = stream(self.settings.seed, "demonstrations", query)
        drawn = [indices[at] for at in random.choice(len(indices), count + 1, replace=False)]
        others = [index for index in drawn if index != query][:count]
        return [self.rows[index] for index in [*others, query]]

    def _tokens(self, row: Json, is_first: bool) -> tuple[list[int], list[int]]:
        before_input = "" if is_first else "\n\n\n" if row["input"] else "\n\n"
        before_output = "\n" if row["has_options"] else ""
        given = self.encode(before_input + row["input"])
        output = self.encode(before_output + row["output"])
        room = self.settings.max_example_tokens - _RESERVED_TOKENS
        if len(output) >= room:
            # Cutting the input is not enough: keep up to half of the room for it.
            output = output[: room - min(len(given), room // 2)]
        return given[: room - len(output)], output

    def episode(self, query: int) -> Episode:
        pieces: list[list[int]] = []
        for position, row in enumerate(self.members(query)):
            pieces += self._tokens(row, is_first=position == 0)
        output = pieces.pop()
        context = [token for piece in pieces for token in piece]
        return Episode(context[-(self.settings.max_sequence_tokens - len(output)) :], output)
