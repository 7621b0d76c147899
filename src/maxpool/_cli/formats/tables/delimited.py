"""Reads rows of cells, and tells the numbers from the headings and margins around them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ...._core.errors import PoolingError
from .dialect import Dialect, Line, Row, counted, quoted, skipped_headings
from .numbers import cut_printout, is_missing, is_number, to_array
from .splitting import find_delimiter, has_word, split

_NO_NUMBERS = "no row of numbers was found"


def read_delimited(lines: Sequence[Line], dialect: Dialect, notes: list[str]) -> NDArray[Any]:
    delimiter = dialect.delimiter or find_delimiter(lines, dialect.decimal)
    rows = [split(line, delimiter) for line in lines]
    labels = dialect.skip_columns
    if labels is None and (header := _find_pandas_header(rows, lines, delimiter)) is not None:
        notes += skipped_headings(lines[:header])
        notes.append(f"skipped line {rows[header].line} and column 1, which label the columns and rows")
        lines, rows, labels = lines[header + 1 :], rows[header + 1 :], 1

    start = _count_headings(rows, labels or 0) if dialect.skip_rows is None else 0
    if start == len(rows):
        raise PoolingError(f"{_NO_NUMBERS}; line {lines[-1].number} reads {quoted(lines[-1].text)}")
    notes += skipped_headings(lines[:start])
    rows = [row.without_first(labels or 0) for row in rows]
    headings, rows = rows[:start], rows[start:]

    _check_for_words(rows, dialect)
    if headings and labels is None:
        _check_corner(headings[-1], rows[0])
    rows = _without_margins(rows, headings, notes)
    width = _common_width(rows)
    if headings and labels is None and len(rows) > 2 and _counts([row.cells[0] for row in rows]):
        notes.append(f"read column {rows[0].column} as data; if it only numbers the rows, use --skip-columns")
    if not headings and dialect.skip_rows is None and _may_number_columns(rows):
        notes.append(
            f"read line {rows[0].line} as data; if it only numbers the columns, use --skip-rows {rows[0].line}"
        )

    cells = [cell for row in rows for cell in row.cells]
    array = to_array(
        cells, lambda at: rows[at // width].place(at % width), dialect.decimal, notes, point_is_usual=delimiter != ";"
    )
    return array.reshape(len(rows), width)


def _counts(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    return any(all(cell == str(number) for number, cell in enumerate(cells, start)) for start in starts)


def _find_pandas_header(rows: Sequence[Row], lines: Sequence[Line], delimiter: str) -> int | None:
    """A header of words is the last of the headings, and one of numbers follows them."""
    start = _count_headings(rows, 0)
    places = range(max(start - 1, 0), min(start + 1, len(rows) - 1))
    return next((at for at in places if _has_pandas_index(rows[at:], lines[at:], delimiter)), None)


def _has_pandas_index(rows: Sequence[Row], lines: Sequence[Line], delimiter: str) -> bool:
    """Whether the table has a blank corner, a header beside it and numbered rows below it."""
    header = rows[0].cells
    # A printed corner is only an indent, which pasting often loses.
    if delimiter == " " and (lines[0].indent > lines[1].indent or _counts(header, starts=[0])):
        header = ["", *header]
    if len(header) < 2 or header[0] or len(header) != len(rows[1].cells):
        return False
    is_header = _counts(header[1:], starts=[0]) or not any(map(is_number, header))
    return is_header and _counts([row.cells[0] for row in rows[1:]])


def _may_number_columns(rows: Sequence[Row]) -> bool:
    first = rows[0].cells
    return len(rows) > 1 and len(first) > 2 and _counts(first, starts=[0]) and rows[1].cells[0] != str(len(first))


def _count_headings(rows: Sequence[Row], labels: int) -> int:
    def content(row: Row) -> list[str]:
        return _filled(row.without_first(labels)) or _filled(row)  # A title may stand wholly above the labels.

    numeric = (cells for cells in map(content, rows) if cells and all(map(is_number, cells)))
    width = len(next(numeric, content(rows[-1])))
    return next((at for at, row in enumerate(rows) if not _is_heading(content(row), width)), len(rows))


def _filled(row: Row) -> list[str]:
    return [cell for cell in row.cells if cell]


def _is_heading(cells: Sequence[str], width: int) -> bool:
    """Whether these cells cannot be a row of data, not even one with a slip in it."""
    numbers = sum(map(is_number, cells))
    if len(cells) == width and all(is_missing(cell) for cell in cells) and any(map(has_word, cells)):
        return False
    if numbers == 0:
        text = " ".join(cells)
        return bool(cells) and text.strip(". ") != "" and (has_word(text) or not re.search("[0-9]", text))
    words = sum(has_word(cell) and not is_missing(cell) for cell in cells)
    starts_as_data = all(map(is_number, cells[:2]))
    return len(cells) != width and 2 * words >= numbers and words > 0 and not starts_as_data


def _check_for_words(rows: Sequence[Row], dialect: Dialect) -> None:
    """Name the flag that helps where words may be a header or row labels rather than slips."""
    first = rows[0]
    at = next((at for at, cell in enumerate(first.cells) if has_word(cell) and not is_missing(cell)), None)
    if at is None:
        return
    if at == 0 and len(rows) > 1 and not any(row.cells and is_number(row.cells[0]) for row in rows):
        way_out = f"if that column labels the rows, use --skip-columns {first.column}"
    elif dialect.skip_rows is None and all(map(is_number, _filled(rows[-1]))):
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


def _without_margins(rows: list[Row], headings: Sequence[Row], notes: list[str]) -> list[Row]:
    """Drop the outer columns that are empty in every row, unless the header names them."""
    used = [*(header for header in headings[-1:] if len(header.cells) == len(rows[0].cells)), *rows]
    left = min(_count_empty(row.cells) for row in used)
    right = min(_count_empty(row.cells[::-1]) for row in used)
    if left + right == 0:
        return rows
    notes.append(f"skipped {counted(left + right, 'empty column')} beside the table")
    return [row._replace(cells=row.cells[: len(row.cells) - right]).without_first(left) for row in rows]


def _count_empty(cells: Sequence[str]) -> int:
    return next((at for at, cell in enumerate(cells) if cell), len(cells))


def _common_width(rows: Sequence[Row]) -> int:
    [(width, _)] = Counter(len(row.cells) for row in rows).most_common(1)
    usual = next(row for row in rows if len(row.cells) == width)
    for row in rows:
        if len(row.cells) != width:
            if "..." in row.cells:
                raise cut_printout(row.place(row.cells.index("...")))
            other_way = f", or {_if_heading(row)}" if row is rows[0] else ""
            raise PoolingError(
                f"line {row.line} has {counted(len(row.cells), 'cell')}, but line {usual.line} has {width}; "
                f"give every row the same number of cells{other_way}"
            )
    if width == 0:
        raise PoolingError(f"{_NO_NUMBERS}: no column is left")
    return width
