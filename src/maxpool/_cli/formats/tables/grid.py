"""A table's cells as one string. An object for each cell would take fifty times the file's size, and as long."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

CELL = "\0"
"""Stands before each cell. No table holds it."""
_BLOCK = re.compile(r".{1,262144}+[^\n]*+", re.DOTALL)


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


def lines_of(text: str) -> Iterator[Line]:
    """The lines that are not empty. Here a text has a line break before and after each line of its file."""
    number = 0
    for found in re.finditer(r"(\n++)([^\n]*+)", text):
        number += len(found[1])
        if found[2]:
            yield Line(number, found[2])


def from_line(text: str, number: int) -> str:
    """The text with the lines before this one emptied, so that the others keep their numbers."""
    earlier = min(number, text.count("\n"))
    return "\n" * earlier + text.split("\n", earlier)[-1]


def blocks_of(text: str) -> Iterator[str]:
    """Runs of whole lines, few enough that each line or cell can be an object for a while."""
    return (block[0] for block in _BLOCK.finditer(text))


def substituted(pattern: str, filler: str, text: str) -> str:
    """`re.sub`, for a pattern that may match in every line."""
    return "".join(re.sub(pattern, filler, block + "\n")[:-1] for block in blocks_of(text))


def cells_of(text: str) -> Iterator[str]:
    return chain.from_iterable(block.replace("\n", "").split(CELL)[1:] for block in blocks_of(text))


class Grid(NamedTuple):
    """A text with `CELL` before each cell. Its first column is column `column` of the file."""

    text: str
    column: int = 1

    @staticmethod
    def of(text: str, split: Callable[[str], list[str]]) -> Grid:
        def marked(line: str) -> str:
            return line and CELL + CELL.join(split(line))

        return Grid("".join("\n".join(map(marked, block.split("\n"))) for block in blocks_of(text)))

    def rows(self) -> Iterator[Row]:
        return (Row(number, text.split(CELL)[1:], self.column) for number, text in lines_of(self.text))

    def from_line(self, number: int) -> Grid:
        return Grid(from_line(self.text, number), self.column)

    def without_first(self, count: int) -> Grid:
        """A row with no more cells than these keeps an empty one."""
        first = rf"\n(?:\0[^\0\n]*+){{1,{min(count, len(self.text))}}}+\0?"
        return Grid(substituted(first, "\n" + CELL, self.text), self.column + count) if count else self

    def place(self, cell: int) -> str:
        """Where the cell with this number stands in the file."""
        for row in self.rows():
            if cell < len(row.cells):
                break
            cell -= len(row.cells)
        return row.place(cell)
