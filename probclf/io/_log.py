"""Telling the user about a file: what is wrong with it, and what was done about it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from probclf._support.errors import warn

Place = int | str
"""The number of a line or a row, or the path of a file within a folder."""


class DataFileError(ValueError):
    """A data file is broken or ambiguous. The message names it, the row and the cause."""


class DataFileWarning(UserWarning):
    """A data file was read with a guess or a repair, or something in it was left out."""


@dataclass
class Log:
    """The errors and notes of one file. `unit` is what its places count."""

    name: str
    unit: str = "line"
    _tallies: dict[str, tuple[int, Place]] = field(default_factory=dict)

    def error(self, cause: str, place: Place | None = None) -> DataFileError:
        """Return the error to raise."""
        where = "" if place is None else f", {self.unit} {place}"
        return DataFileError(f"{self.name}{where}: {cause}")

    def note(self, message: str) -> None:
        """Say something at once."""
        warn(f"{self.name}: {message}", DataFileWarning)

    def tally(self, what: str, place: Place, count: int = 1) -> None:
        """Count something that may recur, for `flush` to say once."""
        earlier, first = self._tallies.get(what, (0, place))
        self._tallies[what] = earlier + count, first

    def flush(self) -> None:
        """Say what was counted."""
        tallies, self._tallies = self._tallies, {}
        for what, (count, first) in tallies.items():
            which = "the first at " if count > 1 else ""
            self.note(f"{what}: {count:,} ({which}{self.unit} {first})")


def quoted(cell: str) -> str:
    """Show a cell in a message: short, and with no control codes."""
    return repr(cell if len(cell) <= 40 else f"{cell[:37]}...")


def listed(cells: Iterable[str], limit: int = 12) -> str:
    """Show a few cells in a message."""
    cells = list(cells)
    rest = f" and {len(cells) - limit:,} more" if len(cells) > limit else ""
    return ", ".join(map(quoted, cells[:limit])) + rest


def plural(count: int, noun: str) -> str:
    """Count something in words."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"
