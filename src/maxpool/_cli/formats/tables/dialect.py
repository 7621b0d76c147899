"""What the user may tell the table reader, and what its parts hand each other."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}


class Dialect(NamedTuple):
    """The flags that settle an ambiguous table. `None` leaves the matter to the reader."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    skip_columns: int | None = None


class Line(NamedTuple):
    number: int
    text: str

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())


class Row(NamedTuple):
    """The cells of one line. The first stands in column `column` of the file."""

    line: int
    cells: list[str]
    column: int = 1

    def place(self, cell: int) -> str:
        return f"line {self.line}, column {self.column + cell}"

    def without_first(self, count: int) -> Row:
        return Row(self.line, self.cells[count:], self.column + count)


def quoted(text: str) -> str:
    """A short piece of the file, fit for a message: control characters are escaped."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def skipped_headings(lines: Iterable[Line]) -> list[str]:
    return [f"skipped the heading on line {line.number}: {quoted(line.text)}" for line in lines]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
