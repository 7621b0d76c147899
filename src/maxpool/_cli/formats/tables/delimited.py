"""Reads rows of cells, and tells the numbers from the headings and margins around them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from numpy.typing import NDArray

from ...._core.errors import PoolingError
from .dialect import Dialect, counted, quoted
from .grid import CELL, Grid, Line, Row
from .numbers import cut_printout, is_gap, is_missing, is_number, to_array
from .splitting import find_delimiter, has_word, split

_NO_NUMBERS = "no row of numbers was found"


def read_delimited(
    text: str, head: list[Line], dialect: Dialect, notes: list[str]
) -> tuple[NDArray[Any], Sequence[Line]]:
    """The array, and the headings above it. `head` holds the text's first lines."""
    delimiter = dialect.delimiter or find_delimiter(head, dialect.decimal)
    grid = split(text, delimiter)
    rows = list(islice(grid.rows(), len(head)))
    labels, titles = dialect.skip_columns, []
    if labels is None and (header := _find_pandas_header(grid, rows, head, delimiter)) is not None:
        notes.append(f"skipped line {rows[header].line} and column 1, which label the columns and rows")
        titles, head, rows, labels = head[:header], head[header + 1 :], rows[header + 1 :], 1

    start = _count_headings(rows, labels or 0, dialect.gap_value is not None) if dialect.skip_rows is None else 0
    if start == len(rows):
        raise PoolingError(f"{_NO_NUMBERS}; line {head[-1].number} reads {quoted(head[-1].text)}")
    if (labels or 0) >= max(len(row.cells) for row in rows[start:]):
        raise PoolingError(f"{_NO_NUMBERS}: no column is left")
    grid = grid.from_line(rows[start].line).without_first(labels or 0)
    names = rows[start - 1].cells[labels:] if start else []

    _check_for_words(grid, rows[-1].cells[labels:], dialect)
    if start and labels is None:
        _check_corner(rows[start - 1], rows[start])
    grid = _without_margins(grid, names, dialect, notes)
    width = _common_width(grid)
    first, *others = islice(grid.rows(), 3)
    if start and labels is None and len(others) == 2 and _counts_rows(grid):
        notes.append(f"read column {first.column} as data; if it only numbers the rows, use --skip-columns")
    if not start and dialect.skip_rows is None and others and _may_number_columns(first.cells, others[0].cells):
        notes.append(f"read line {first.line} as data; if it only numbers the columns, use --skip-rows {first.line}")
    array = to_array(grid.text, grid.place, dialect, notes, point_is_usual=delimiter != ";")
    return array.reshape(-1, width), titles + head[:start]


def _counts(cells: Iterable[str], start: int = 0) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def _counts_rows(grid: Grid) -> bool:
    return any(_counts((found[1] for found in re.finditer(r"\n\0([^\0\n]*+)", grid.text)), start) for start in (0, 1))


def _find_pandas_header(grid: Grid, rows: Sequence[Row], lines: Sequence[Line], delimiter: str) -> int | None:
    """A blank corner, a header beside it and numbered rows below it."""
    start = _count_headings(rows, 0, has_gaps=False)
    # A header of words is the last of the headings, and one of numbers follows them.
    for at in range(max(start - 1, 0), min(start + 1, len(rows) - 1)):
        header = rows[at].cells
        # A printed corner is only an indent, which pasting often loses.
        if delimiter == " " and (lines[at].indent > lines[at + 1].indent or _counts(header)):
            header = ["", *header]
        if header[0] or all(map(is_gap, header)) or len(header) != len(rows[at + 1].cells):
            continue
        if (_counts(header[1:]) or not any(map(is_number, header))) and _counts_rows(grid.from_line(rows[at + 1].line)):
            return at
    return None


def _may_number_columns(first: Sequence[str], second: Sequence[str]) -> bool:
    return len(first) > 2 and _counts(first) and second[0] != str(len(first))


def _count_headings(rows: Sequence[Row], labels: int, has_gaps: bool) -> int:
    def content(row: Row) -> list[str]:
        # A title may stand wholly above the labels.
        return list(filter(None, row.cells[labels:])) or list(filter(None, row.cells))

    numeric = (cells for cells in map(content, rows) if cells and all(map(is_number, cells)))
    width, count = len(next(numeric, content(rows[-1]))), 0
    for at, row in enumerate(rows):
        if has_gaps and row.cells[labels:] and all(map(is_gap, row.cells[labels:])):
            continue  # It is data, unless a heading follows.
        if not _is_heading(content(row), width):
            break
        count = at + 1
    return count


def _is_heading(cells: Sequence[str], width: int) -> bool:
    """Whether these cells cannot be a row of data, not even one with a slip in it."""
    numbers = sum(map(is_number, cells))
    if all(map(is_gap, cells)) or (len(cells) == width and all(map(is_missing, cells)) and any(map(has_word, cells))):
        return False
    if numbers == 0:
        text = " ".join(cells)
        return text.strip(". ") != "" and (has_word(text) or not re.search("[0-9]", text))
    words = sum(has_word(cell) and not is_missing(cell) for cell in cells)
    starts_as_data = all(map(is_number, cells[:2]))
    return len(cells) != width and 2 * words >= numbers and words > 0 and not starts_as_data


def _check_for_words(grid: Grid, later_cells: Sequence[str], dialect: Dialect) -> None:
    """Name the flag that helps where words or dates may be a header or row labels rather than slips."""
    first = next(grid.rows())
    at = next((at for at, cell in enumerate(first.cells) if has_word(cell) and not is_missing(cell)), None)
    is_label = len(first.cells) > 1 and not (is_gap(first.cells[0]) or is_missing(first.cells[0]))
    if is_label and not any(is_number(row.cells[0]) for row in grid.rows()):
        at, way_out = 0, f"if that column labels the rows, use --skip-columns {first.column}"
    elif at is not None and dialect.skip_rows is None and all(is_number(cell) or is_gap(cell) for cell in later_cells):
        way_out = _if_heading(first)
    else:
        return
    raise PoolingError(f"{first.place(at)}: {quoted(first.cells[at])} is not a number; {way_out}")


def _if_heading(row: Row) -> str:
    return f"if that line is a title or header, use --skip-rows {row.line}"


def _check_corner(header: Row, first: Row) -> None:
    """Refuse numbers that may be row labels, as pandas writes for a filtered or sorted table."""
    corner, *names = header.cells
    if not corner and all(names) and len(header.cells) == len(first.cells) and first.cells[0]:
        raise PoolingError(
            f"{header.place(0)}: only this column has no name, so it may label the rows; "
            "use --skip-columns 1 if it does, or --skip-columns 0 if it is data"
        )


def _without_margins(grid: Grid, names: Sequence[str], dialect: Dialect, notes: list[str]) -> Grid:
    """Drop the outer columns that are empty in every row, unless the header names them."""
    text, height, width = grid.text, grid.text.count("\n" + CELL), len(next(grid.rows()).cells)
    names = names if len(names) == width else [""] * width
    left = right = 0
    while left < width - 1 and not names[left] and text.count("\n" + CELL * 2) == height:
        text, left = text.replace("\n" + CELL * 2, "\n" + CELL), left + 1
    while left + right < width - 1 and not names[-1 - right] and text.count(CELL + "\n") == height:
        text, right = text.replace(CELL + "\n", "\n"), right + 1
    if left + right == 0:
        return grid
    if dialect.gap_value is not None:
        notes.append(f"read {counted(left + right, 'empty column')} beside the table as missing cells")
        return grid
    notes.append(f"skipped {counted(left + right, 'empty column')} beside the table")
    return Grid(text, grid.column + left)


def _common_width(grid: Grid) -> int:
    first = next(grid.rows())
    if not re.search(rf"\n(?=\0)(?!(?:\0[^\0\n]*+){{{len(first.cells)}}}+\n)", grid.text):
        return len(first.cells)
    [(width, _)] = Counter(len(row.cells) for row in grid.rows()).most_common(1)
    usual = next(row for row in grid.rows() if len(row.cells) == width)
    row = next(row for row in grid.rows() if len(row.cells) != width)
    if "..." in row.cells:
        raise cut_printout(row.place(row.cells.index("...")))
    other_way = f", or {_if_heading(row)}" if row == first else ""
    raise PoolingError(
        f"line {row.line} has {counted(len(row.cells), 'cell')}, but line {usual.line} has {width}; "
        f"give every row the same number of cells{other_way}"
    )
