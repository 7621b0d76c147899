"""Empties the lines of a text that hold no data, and hands the rest to the reader that suits it."""

from __future__ import annotations

import re
from itertools import islice, takewhile
from typing import Any

from numpy.typing import NDArray

from ...._core.errors import PoolingError
from .delimited import read_delimited
from .dialect import Dialect, quoted
from .forms import check_form, check_stated_shape
from .grid import Grid, Line, from_line, lines_of
from .numbers import is_number, to_array
from .printout import find_printout, read_printout

MOST_BYTES = 32 * 2**20
# The form of a table is told from its head.
_HEAD_LINES, _HEAD_CHARACTERS = 1000, 2**18

# A spreadsheet's #N/A, #DIV/0! or #### is a cell that went wrong, and must not hide its row.
_COMMENT = r"#(?!(?i:N/A)\b|N/[DB]\b|NV\b|[¡¿]?[A-Z][A-Z/0]++[!?]|#*+[,;]).*"
_CODE_FENCE = r"(?:```|~~~)\w*+(?=[ \t]*+\n)"
_BLANK_LINE = r"\n *+(?=\n)"
_EMPTY_CELLS = r"\n(?:[,;]|[^\S\n])++(?=\n)"
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def read_table(text: str, dialect: Dialect, notes: list[str]) -> NDArray[Any]:
    """The array in a table or a printout. What was skipped is added to `notes`."""
    if not text.strip():
        raise PoolingError("it is empty")
    text = "\n" + text.rstrip("\n ") + "\n"
    titles = _head(text) if dialect.skip_rows is None else []
    check_form(titles, dialect)
    text = _data_lines(text, dialect, notes)
    head = _head(text)
    if head and (stated := _EXCEL_SEPARATOR.fullmatch(head[0].text)):
        notes.append(f"took the delimiter from line {head[0].number}: {quoted(stated[0])}")
        text, head = from_line(text, head[0].number + 1), head[1:]
        dialect = dialect._replace(delimiter=dialect.delimiter or stated[1])
    if not head:
        raise PoolingError("no row of numbers was found")
    if (start := find_printout(head)) is None:
        array, headings = read_delimited(text, head, dialect, notes)
    else:
        array, headings = read_printout(list(lines_of(text))[start:], dialect, notes), head[:start]
    check_stated_shape(titles, array.shape)
    notes[:0] = [f"skipped the heading on line {line.number}: {quoted(line.text)}" for line in headings]
    return array


def read_numbers(text: str, dialect: Dialect, notes: list[str]) -> NDArray[Any]:
    """All the numbers between a text's spaces and line breaks, as one row."""
    grid = Grid.of(re.sub(_EMPTY_CELLS, "\n", f"\n{text.rstrip()}\n"), str.split)
    return to_array(grid.text, grid.place, dialect, notes, point_is_usual=True)


def _head(text: str) -> list[Line]:
    """The first lines, and fewer if they are long."""
    last = text.count("\n", 0, _HEAD_CHARACTERS) + 20
    lines = lines_of(text)
    return [*islice(lines, 1), *takewhile(lambda line: line.number <= last, islice(lines, _HEAD_LINES))]


def _data_lines(text: str, dialect: Dialect, notes: list[str]) -> str:
    def skip(kind: str, pattern: str, filler: str, first: int = 0) -> None:
        nonlocal text
        if found := re.compile(pattern).search(text, first):
            number = text.count("\n", 0, found.start() + 1)
            rest, count = re.subn(pattern, filler, text[first:])
            text = text[:first] + rest
            notes.append(f"skipped a {kind} on line {number}{f', and {count - 1} more' if count > 1 else ''}")

    text = from_line(text, (dialect.skip_rows or 0) + 1)
    first = min(dialect.skip_rows or 0, len(text))
    if dialect.gap_value is not None and _is_one_column(text, dialect):
        text = text[:first] + re.sub(_BLANK_LINE, '\n""', text[first:])
    skip("blank line", _BLANK_LINE, "\n", first)
    if dialect.gap_value is None:
        skip("row of empty cells", _EMPTY_CELLS, "\n")
    skip("comment", _COMMENT, "")
    skip("code fence", _CODE_FENCE, "")
    return re.sub(_EMPTY_CELLS if dialect.gap_value is None else _BLANK_LINE, "\n", text)


def _is_one_column(text: str, dialect: Dialect) -> bool:
    """There, a spreadsheet writes an empty cell as a blank line."""
    last = text[text.rfind("\n", 0, -1) :].strip("\n ")
    return is_number(last) if dialect.decimal == "," else re.fullmatch(r'[-+.\w#/"]+', last) is not None
