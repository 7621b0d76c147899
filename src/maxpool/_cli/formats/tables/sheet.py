"""A sheet is a table's text with `CELL` before each cell. An object for each cell would take fifty times the memory.

Here a text has a line break before and after each line of its file. Lines are emptied, never removed, so that the
others keep their numbers.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ...._core.errors import Message

CELL = "\0"
_BLOCK = re.compile(r".{1,262144}+[^\n]*+", re.DOTALL)


class Line(NamedTuple):
    number: int
    text: str


class Row(NamedTuple):
    line: int
    cells: list[str]

    def at(self, columns: Sequence[int]) -> list[str]:
        return [self.cells[column] for column in columns if column < len(self.cells)]

    def place(self, column: int) -> str:
        return Message("at_column", "line {line}, column {column}", line=self.line, column=column + 1)


def lines_of(text: str) -> Iterator[Line]:
    """The lines that are not empty."""
    number = 0
    for found in re.finditer(r"(\n++)([^\n]*+)", text):
        number += len(found[1])
        if found[2]:
            yield Line(number, found[2])


def rows_of(sheet: str) -> Iterator[Row]:
    return (Row(number, text.split(CELL)[1:]) for number, text in lines_of(sheet))


def from_line(text: str, number: int) -> str:
    earlier = min(number, text.count("\n"))
    return "\n" * earlier + text.split("\n", earlier)[-1]


def blocks_of(text: str) -> Iterator[str]:
    """Runs of whole lines, few enough that each line or cell can be an object for a while."""
    return (block[0] for block in _BLOCK.finditer(text))


def substituted(pattern: str, filler: str, text: str) -> str:
    """`re.sub`, for a pattern that may match in every line."""
    return "".join(re.sub(pattern, filler, block + "\n")[:-1] for block in blocks_of(text))


def cells_of(sheet: str) -> Iterator[str]:
    return chain.from_iterable(block.replace("\n", "").split(CELL)[1:] for block in blocks_of(sheet))


def sheet_of(text: str, split: Callable[[str], Iterable[str]]) -> str:
    blocks = (block.split("\n") for block in blocks_of(text))
    return "".join("\n".join([line and CELL + CELL.join(split(line)) for line in lines]) for lines in blocks)


def place_in(sheet: str, cell: int, columns: Sequence[int] = ()) -> str:
    """Where the cell with this number stands in the file, of which the sheet holds `columns`, or all."""
    for row in rows_of(sheet):
        if cell < len(row.cells):
            break
        cell -= len(row.cells)
    return row.place(columns[cell] if columns else cell)
