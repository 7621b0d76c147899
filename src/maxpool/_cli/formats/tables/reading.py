"""Takes the lines that hold no data out of a text, and hands the rest to the reader that suits it."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

from numpy.typing import NDArray

from ...._core.errors import PoolingError
from .decoding import decode
from .delimited import read_delimited
from .dialect import Dialect, Line, quoted, skipped_headings
from .printout import find_printout, read_printout

MOST_BYTES = 32 * 2**20

# A spreadsheet's #N/A, #DIV/0! or #### is a cell that went wrong, and must not hide its row.
_COMMENT = re.compile(r"#(?!N/[ADB]\b|NV\b|[¡¿]?[A-Z][A-Z/0]++[!?]|#*+[,;])")
_BLANK = re.compile(r"[\s,;]*+")
_CODE_FENCE = re.compile(r"\s*+(```|~~~)\w*+\s*+")
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def read_table(data: bytes, dialect: Dialect, notes: list[str]) -> NDArray[Any]:
    """The array in a table or a printout. What was skipped is added to `notes`."""
    if len(data) > MOST_BYTES:
        raise PoolingError(f"a table may have at most {MOST_BYTES // 2**20} MiB; save larger arrays with numpy.save")
    lines = _data_lines(decode(data, dialect.encoding), dialect.skip_rows or 0, notes)
    if lines and (stated := _EXCEL_SEPARATOR.fullmatch(lines[0].text)):
        notes.append(f"took the delimiter from line {lines[0].number}: {quoted(stated[0])}")
        lines, dialect = lines[1:], dialect._replace(delimiter=dialect.delimiter or stated[1])
    if not lines:
        raise PoolingError("no row of numbers was found" if data.strip() else "it is empty")
    if (start := find_printout(lines)) is None:
        return read_delimited(lines, dialect, notes)
    notes += skipped_headings(lines[:start])
    return read_printout(lines[start:], notes)


def _data_lines(text: str, skip_rows: int, notes: list[str]) -> list[Line]:
    lines = []
    skipped = defaultdict[str, list[int]](list)
    for number, line in enumerate(text.rstrip("\n ").split("\n")[skip_rows:], skip_rows + 1):
        if comment := _COMMENT.search(line):
            skipped["comment"].append(number)
            line = line[: comment.start()]
        if _CODE_FENCE.fullmatch(line):
            skipped["code fence"].append(number)
        elif not _BLANK.fullmatch(line):
            lines.append(Line(number, line))
        elif not comment:
            skipped["row of empty cells" if line.strip(" ") else "blank line"].append(number)
    for kind, numbers in skipped.items():
        more = f", and {len(numbers) - 1} more" if len(numbers) > 1 else ""
        notes.append(f"skipped a {kind} on line {numbers[0]}{more}")
    return lines
