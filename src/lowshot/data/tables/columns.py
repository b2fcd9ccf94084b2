"""Finding the columns that a caller asks for among a table's headers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lowshot.core.errors import LowshotError
from lowshot.data.folder import Member

ROWS_SEARCHED_FOR_HEADER = 20

# A line number and the cells of the row that ends there.
Row = tuple[int, list[str]]


def _key(header: str) -> str:
    return re.sub(r"[\s_\ufeff-]+", "", header).casefold()


def pick(cells: Sequence[str], positions: Sequence[int | None]) -> list[str]:
    return ["" if at is None or at >= len(cells) else cells[at] for at in positions]


@dataclass(frozen=True)
class Request:
    """The arguments of `read_columns`."""

    member: Member
    wanted: Sequence[str]
    columns: Sequence[str] | None
    optional: Sequence[str]
    aliases: Mapping[str, Sequence[str]]

    def _matches(self, name: str, header: Sequence[str]) -> list[int]:
        """A column under its own name wins over those under an alias."""
        keys = [*map(_key, header)]
        others = {*map(_key, self.aliases.get(name, ()))}
        own = [at for at, key in enumerate(keys) if key == _key(name)]
        return own or [at for at, key in enumerate(keys) if key in others]

    def is_header(self, cells: Sequence[str]) -> bool:
        return all(self._matches(name, cells) for name in self.wanted)

    def find_header(self, rows: Iterable[Row]) -> Row | None:
        return next((row for row in rows if self.is_header(row[1])), None)

    def given_header(self, first_row: Row) -> Row:
        """`columns`, with the last line that is not data."""
        line, cells = first_row
        columns = list(self.columns or ())
        # A header that words only some columns differently, such as "Class Index".
        is_header = any(_key(a) == _key(b) for a, b in zip(cells, columns, strict=False))
        return line if is_header else 0, columns

    def no_header(self, rows: Iterable[Sequence[str]]) -> LowshotError:
        """`rows` may be the header: the one with most of the wanted names is shown."""

        def lacking(cells: Sequence[str]) -> list[str]:
            return [name for name in self.wanted if not self._matches(name, cells)]

        nearest = min(rows, key=lambda cells: (len(lacking(cells)), -len(cells)))
        return LowshotError(
            f"{self.member} has no header with the columns {', '.join(self.wanted)}: "
            f"{[cell[:30] for cell in nearest[:10]]} lacks {', '.join(lacking(nearest))}. "
            "Give the columns those names."
        )

    def positions(self, header: Sequence[str]) -> list[int | None]:
        """Where the wanted and then the optional columns are; None for one that is absent."""
        found: list[int | None] = []
        for name in [*self.wanted, *self.optional]:
            matches = self._matches(name, header)
            if len(matches) > 1 or (not matches and name in self.wanted):
                raise LowshotError(
                    f"{self.member} must have one column {name!r}, and has "
                    f"{[header[at] for at in matches] or list(header)}. "
                    "Give that name to the right one alone."
                )
            found.append(matches[0] if matches else None)
        return found
