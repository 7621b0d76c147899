"""Which columns of a table hold its data."""

import re
from collections.abc import Sequence
from itertools import groupby, takewhile

from ...._core.errors import Message, PoolingError
from .dialect import quoted
from .numbers import is_gap, is_missing, is_number
from .sheet import CELL, Row


def find_columns(wanted: str, headings: Sequence[Row], data: Sequence[Row]) -> tuple[list[int], int]:
    """The columns that `--columns` picks, counted from 0, and the line of their names, or 0 if all are numbers."""
    # Names count only in a row that is as wide as the data, with or without its empty cells at the end.
    widths = {len(cells) for row in data for cells in (row.cells, CELL.join(row.cells).rstrip(CELL).split(CELL))}
    # A header such as "depth,10,20" has passed for data so far.
    headers = [row for row in (*headings, *data[:1]) if row in headings or not all(map(is_number, row.cells))]
    headers = [row for row in headers if len(row.cells) in widths]
    columns: list[int] = []
    line = 0
    for name in map(str.strip, wanted.split(",")):
        named = {at: row.line for row in headers for at, cell in enumerate(row.cells) if cell.lower() == name.lower()}
        ends = list(map(int, name.split("-"))) if re.fullmatch(r"[0-9]{1,9}(-[0-9]{1,9})?", name) else [0]
        if 1 <= ends[0] <= ends[-1] <= max(widths):
            columns += range(ends[0] - 1, ends[-1])
            # A number that is also another column's name is ambiguous. A range never is.
            named = {at: 0 for at in (ends[0] - 1, *named) if len(ends) == 1 and named.get(at, 0) < data[0].line}
        elif name and named:
            columns, line = [*columns, *named], max(line, *named.values())
        else:
            header = f"; line {headers[0].line} reads {quoted(','.join(headers[0].cells))}" if headers else ""
            raise PoolingError(f"no column is {quoted(name)}: give names, or numbers from 1 to {max(widths)}{header}")
        if len(named) > 1:
            choices = " or ".join(f"{at + 1}-{at + 1} for column {at + 1}" for at in sorted(named))
            raise PoolingError(f"{quoted(name)} may mean several columns; in --columns, write {choices}")
    return columns, line


def check_for_text(data: Sequence[Row], columns: Sequence[int]) -> None:
    """Name the flag that leaves out columns of labels, dates or remarks."""

    def is_text(column: int) -> bool:
        cells = [cell for row in data for cell in row.at([column]) if not (is_gap(cell) or is_missing(cell))]
        return 2 * sum(map(is_number, cells)) < len(cells) and "..." not in cells

    others = [column for column in columns if not is_text(column)]
    if 0 < len(others) < len(columns):
        column = min(set(columns) - set(others))
        row = next(row for row in data if any(cell and not is_number(cell) for cell in row.at([column])))
        are_labels = others == list(range(others[0], len(row.cells)))
        flag = f"--skip-columns {others[0]}" if are_labels and isinstance(columns, range) else columns_flag(others)
        text = "{place}: {text} is not a number; if that column holds labels or remarks, use {flag}"
        cell = quoted(row.cells[column])
        raise PoolingError(Message("text_column", text, place=row.place(column), text=cell, flag=flag))


def columns_flag(columns: Sequence[int]) -> str:
    runs = ([column + 1 for _, column in run] for _, run in groupby(enumerate(columns), lambda at: at[1] - at[0]))
    return "--columns " + ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def without_margins(sheet: str, rows: Sequence[Row], columns: Sequence[int]) -> tuple[str, Sequence[int]]:
    """Drop the outer columns that are empty in the whole sheet, and in `rows`, which may include a header."""
    are_empty, height = [not any(any(row.at([column])) for row in rows) for column in columns], sheet.count("\n" + CELL)
    left, right = (len(list(takewhile(bool, side))) for side in (are_empty[:-1], are_empty[:0:-1]))
    if left and sheet.count(margin := "\n" + CELL * (left + 1)) == height:
        sheet, columns = sheet.replace(margin, "\n" + CELL), columns[left:]
    if 0 < right < len(columns) and sheet.count(margin := CELL * right + "\n") == height:
        sheet, columns = sheet.replace(margin, "\n"), columns[:-right]
    return sheet, columns
