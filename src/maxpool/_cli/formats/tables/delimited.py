"""Reads rows of cells: finds where the data starts and which columns hold it, and checks every row."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import islice, pairwise, takewhile
from typing import Any

from numpy.typing import NDArray

from ...._core.errors import Message, PoolingError
from .columns import check_for_text, columns_flag, find_columns, without_margins
from .dialect import Dialect, quoted
from .headings import count_headings, counts, has_blank_corner, is_header, is_header_of_numbers
from .numbers import cut_printout, has_word, is_gap, is_missing, is_number, not_a_number, to_array
from .sheet import CELL, Line, Row, from_line, lines_of, place_in, rows_of, sheet_of, substituted
from .splitting import find_delimiter, split, split_line

_ANY_CELL = r"(?:\0[^\0\n]*+)"
_IF_HEADING = "if that line is a title or header, use --skip-rows"
_ROW_LABEL = re.compile(r"(?i)id|index|unnamed: 0|date|(date)?time(stamp)?|year|month|week|day|日期|时间|年份|序号")
_TOTAL = re.compile(r"\0((?:grand )?total[es]?|sum(?:me)?|gesamt|mean|average|合计|总计|平均):?[\0\n]", re.IGNORECASE)


def read_delimited(
    text: str, whole: str, head: Sequence[Line], dialect: Dialect, notes: list[str]
) -> tuple[NDArray[Any], int]:
    """The array, and how many lines of `head` are headings. `whole` still has the lines that `text` skips."""
    delimiter = dialect.delimiter or find_delimiter(head, dialect.decimal)
    sheet = split(text, delimiter)
    rows = list(islice(rows_of(sheet), len(head)))
    columns: Sequence[int] = range(dialect.skip_columns or 0, max(len(row.cells) for row in rows))
    _restore_corner(rows, head)
    start = _start_of_data(rows, columns, dialect)
    if dialect.columns and start < len(rows):
        # The names may stand in a comment, or in a line that --skip-rows skips.
        skipped = takewhile(lambda line: line.number < head[0].number, islice(lines_of(whole), 1000))
        above = [Row(number, split_line(delimiter, line.lstrip("# "))) for number, line in skipped]
        columns, named = find_columns(dialect.columns, above + rows[:start], rows[start:])
        start = _start_of_data(rows, columns, dialect, known=sum(row.line <= named for row in rows))
    if start == len(rows):
        template = "no row of numbers was found; line {line} reads {text}"
        raise PoolingError(Message("line_reads", template, line=head[-1].number, text=quoted(head[-1].text)))

    data = rows[start:]
    header = rows[start - 1] if start and is_header(rows[start - 1], data[0]) else None
    sheet, width = _rectangular(from_line(sheet, data[0].line), columns, dialect, may_skip=header is None)
    columns = columns if dialect.columns else range(dialect.skip_columns or 0, width)
    if header and dialect.skip_columns is None and not dialect.columns and _has_index(header, data, dialect):
        notes.append("skipped column 1, which numbers the rows")
        columns = columns[1:]
    _check_first_row(data, columns, dialect, may_skip=header is None)
    if list(columns) != list(range(width)):
        _check_for_total(sheet)
        sheet = sheet_of(sheet, lambda line: map(line[1:].split(CELL).__getitem__, columns))
    if not dialect.columns and (dialect.gap_value is None or header):
        count = len(columns)
        sheet, columns = without_margins(sheet, [header, *data] if header else data, columns)
        if count := count - len(columns):
            notes.append(f"skipped {count} empty column{'s' * (count > 1)} beside the table")
    array = to_array(sheet, partial(place_in, sheet, columns=columns), dialect, notes, point_is_usual=delimiter != ";")
    if dialect.gap_value is None and not dialect.skips_empty_rows:
        # Above a table that has no headings and no margin, empty cells are data too.
        top = (dialect.skip_rows or 0) + 1 if not start and len(columns) == width else (header or data[0]).line
        _check_for_empty_rows(whole, sheet, top, data[0].line if width == 1 else None)
    return array.reshape(-1, len(columns)), start


def _restore_corner(rows: list[Row], lines: Sequence[Line]) -> None:
    """R leaves out the blank cell over the row labels. In pandas' printout it is an indent, which pasting loses."""
    for at, (row, below) in enumerate(pairwise(rows)):
        header = Row(row.line, ["", *row.cells])
        indent, next_indent = (len(line.text) - len(line.text.lstrip()) for line in lines[at : at + 2])
        if has_blank_corner(header, below) and (indent > next_indent or counts(row.cells) or lines[at].text[0] == '"'):
            rows[at] = header if _are_numbered(rows[at + 1 :]) else row
        if all(map(is_number, row.cells)):
            break


def _start_of_data(rows: Sequence[Row], columns: Sequence[int], dialect: Dialect, known: int = 0) -> int:
    is_given = dialect.skip_rows is not None
    start = known if is_given else count_headings(rows, columns, dialect.gap_value is not None, known)
    if start + 1 >= len(rows) or (start and is_header(rows[start - 1], rows[start + 1])):
        return start
    first, *below = rows[start:]
    return start + (has_blank_corner(first, below[0]) or (not is_given and is_header_of_numbers(first, below, columns)))


def _are_numbered(rows: Sequence[Row]) -> bool:
    return any(counts((row.cells[0] for row in rows), start) for start in (0, 1))


def _has_index(header: Row, data: Sequence[Row], dialect: Dialect) -> bool:
    """Whether the first column is pandas' index. Where it may or may not label the rows, the table is refused."""
    is_unnamed = has_blank_corner(header, data[0])
    if is_unnamed and _are_numbered(data):
        return True
    name, top = header.cells[0], data[0].cells[0]
    is_count = len(data) > 2 and re.fullmatch("[0-9]{1,18}", top) and counts((row.cells[0] for row in data), int(top))
    may_win = dialect.mixes_columns and any(header.cells[1:]) and (is_count or _ROW_LABEL.fullmatch(name))
    if is_number(top) and (may_win or is_unnamed):
        why = "alone has no name" if is_unnamed else "counts the rows" if is_count else f"is called {quoted(name)}"
        advice = "use --skip-columns 1 if it does, or --skip-columns 0 if it is data"
        text = "{place}: this column {why}, so it may only label them; " + advice
        raise PoolingError(Message("maybe_labels", text, place=header.place(0), why=why))
    return False


def _rectangular(sheet: str, columns: Sequence[int], dialect: Dialect, may_skip: bool) -> tuple[str, int]:
    """The sheet and its width, if all rows have the same. Remarks after the last of `--columns` do not count."""
    first = next(rows_of(sheet))
    if not re.search(rf"\n(?=\0)(?!{_ANY_CELL}{{{len(first.cells)}}}+\n)", sheet):
        return sheet, len(first.cells)
    if dialect.columns:
        sheet = substituted(rf"(\n{_ANY_CELL}{{{max(columns) + 1}}}+)\0(?![-+.0-9])[^\n]*+", r"\1", sheet)
        return _rectangular(sheet, columns, dialect._replace(columns=None), may_skip)
    [(width, _)] = Counter(len(row.cells) for row in rows_of(sheet)).most_common(1)
    usual = next(row for row in rows_of(sheet) if len(row.cells) == width)
    row = next(row for row in rows_of(sheet) if len(row.cells) != width)
    if "..." in row.cells:
        raise cut_printout(row.place(row.cells.index("...")))
    longer = max(row.cells, usual.cells, key=len)
    numbers = list(takewhile(lambda at: at < len(longer) and is_number(longer[at]), columns))
    alternative = f", or {_IF_HEADING} {row.line}" if row == first and may_skip else ""
    if numbers and numbers[-1] < min(width, len(row.cells)) and has_word("".join(longer[numbers[-1] + 1 :])):
        alternative = f", or leave out the remarks with {columns_flag(numbers)}"
    text = "line {line} has {count} cell{s}, but line {usual} has {width}; give every row the same number of cells"
    count = len(row.cells)
    sizes = {"line": row.line, "count": count, "s": "s" * (count > 1), "usual": usual.line, "width": width}
    raise PoolingError(Message("uneven_lines", text + alternative, **sizes))


def _check_first_row(data: Sequence[Row], columns: Sequence[int], dialect: Dialect, may_skip: bool) -> None:
    """Name the flag that helps where words may be a column of text or a header, and not typos."""
    first, last = data[0], data[-1]
    if not columns or max(columns) >= len(first.cells):
        raise PoolingError(f"no column is left, as line {first.line} has only {len(first.cells)}")
    check_for_text(data, columns)
    words = [at for at in columns if not (is_number(first.cells[at]) or is_gap(first.cells[at]))]
    may_skip = may_skip and not any(is_missing(first.cells[at]) for at in words)
    may_skip = may_skip or not re.search("[0-9]", "".join(first.cells))  # Such as a row of units.
    if words and may_skip and all(is_number(cell) or is_gap(cell) for cell in last.at(columns)):
        raise not_a_number(first.place(words[0]), first.cells[words[0]], f"correct it, or {_IF_HEADING} {first.line}")


def _check_for_total(sheet: str) -> None:
    """With the labels left out, a last row of sums would pass for data, and win."""
    start = sheet.rfind("\n" + CELL)
    if label := _TOTAL.search(sheet, start):
        line = sheet.count("\n", 0, start + 1)
        raise PoolingError(f"line {line}: {quoted(label[1])} marks a summary of the rows above; remove that line")


def _check_for_empty_rows(whole: str, sheet: str, top: int, top_of_column: int | None) -> None:
    """Skipping a row of missing cells would shift every later window. In a single column, one is a blank line."""
    last = sheet.count("\n", 0, sheet.rfind(CELL))
    for start, pattern in ((top, r'\n *+[,;\t"][,;\t" ]*+\n'), (top_of_column, r"\n *+\n")):
        if start and (found := re.compile(pattern).search(from_line(whole, start), start - 1)):
            line = found.string.count("\n", 0, found.start() + 1)
            if line < last:
                advice = "use --nodata nan if it is a row of missing cells, or --nodata none to skip such lines"
                raise PoolingError(f"line {line} has no value; {advice}")
