"""Normalises a table's text, empties the lines that hold no data, and hands the rest to the reader that suits it."""

import re
from itertools import islice, takewhile
from typing import Any

from numpy.typing import NDArray

from ...._core.errors import Message, PoolingError
from .columns import find_columns
from .delimited import read_delimited
from .dialect import Dialect, quoted
from .headings import check_titles
from .numbers import is_number, to_array
from .printout import find_printout, read_printout
from .sheet import Line, Row, from_line, lines_of, place_in, sheet_of

MOST_BYTES = 32 * 2**20
# The layout of a table is worked out from its first lines.
_HEAD_LINES, _HEAD_CHARACTERS = 1000, 2**18

# Unicode's own normal forms will not do: they turn a superscript into a digit, and so 10² into 102.
_PLAIN_SIGNS: dict[int, str | int | None] = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # Full-width ASCII.
    **dict.fromkeys(map(ord, "\N{ZERO WIDTH NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\x1a")),
    **str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}", "--\xa0\xa0"),
    **str.maketrans("“”、【】\N{IDEOGRAPHIC SPACE}\N{LINE SEPARATOR}\r", '"",[] \n\n'),
    **str.maketrans({"…": "...", "∞": "inf"}),
}
_TERMINAL_COLOUR = r"\x1b\[[0-9;]*+m"
# A spreadsheet's #N/A, #DIV/0! or #### is a cell that went wrong, and must not hide its row.
_COMMENT = r"#(?!(?i:N/A)\b|N/[DB]\b|NV\b|[¡¿]?[A-Z][A-Z/0]++[!?]|#*+[,;]).*"
_CODE_FENCE = r"(?:```|~~~)\w*+(?=[ \t]*+\n)"
_BLANK_LINE = r"\n *+(?=\n)"
_EMPTY_CELLS = r'\n(?:[,;]|""|[^\S\n])++(?=\n)'


def read_table(text: str, dialect: Dialect, notes: list[str]) -> NDArray[Any]:
    """The array in a table or a printout. What was skipped is added to `notes`."""
    text = _normalised(text)
    if found := re.search(r"[\x00-\x08\x0e-\x19]", text):
        number = text.count("\n", 0, found.start()) + 1
        advice = "it may be a truncated image, have a format that cannot be read, or need --encoding"
        raise PoolingError(f"line {number} holds the control character {found[0]!r}, so this is no table; {advice}")
    if not text.strip():
        raise PoolingError(Message("empty_file", "it is empty"))
    text = "\n" + text.rstrip("\n ") + "\n"
    try:
        return _read(text, dialect, notes)
    except PoolingError as error:
        for number in map(int, re.findall(r"\bline ([0-9]{1,9})", str(error))):
            if "\N{REPLACEMENT CHARACTER}" in (line := from_line(text, number).lstrip("\n").partition("\n")[0]):
                advice = "name the file's encoding, as in --encoding cp1252 or --encoding gbk"
                template = "line {line}: {text} cannot be decoded; " + advice
                raise PoolingError(Message("not_decoded", template, line=number, text=quoted(line))) from None
        raise


def read_numbers(text: str, lines_above: int, dialect: Dialect) -> NDArray[Any]:
    """The numbers between the spaces and line breaks of a part of a file. As in GDAL, a comma is a decimal mark."""
    sheet = sheet_of(re.sub(_EMPTY_CELLS, "\n", f"\n{_normalised(text).rstrip()}\n"), str.split)
    dialect = dialect._replace(decimal=dialect.decimal or (None if "." in sheet else ","))
    return to_array(sheet, lambda cell: place_in("\n" * lines_above + sheet, cell), dialect, [], point_is_usual=True)


def _normalised(text: str) -> str:
    return re.sub(_TERMINAL_COLOUR, "", text).replace("\r\r\n", "\n").replace("\r\n", "\n").translate(_PLAIN_SIGNS)


def _read(whole: str, dialect: Dialect, notes: list[str]) -> NDArray[Any]:
    titles = _head(whole) if dialect.skip_rows is None else []
    check_titles(titles, dialect)
    text = _data_lines(whole, dialect, notes)
    head = _head(text)
    if head and (stated := re.fullmatch(r'(?i)"?sep=(.)"?\s*', head[0].text)):  # Excel's line.
        notes.append(f"took the delimiter from line {head[0].number}: {quoted(stated[0])}")
        text, head = from_line(text, head[0].number + 1), head[1:]
        dialect = dialect._replace(delimiter=dialect.delimiter or stated[1])
    if not head:
        raise PoolingError(Message("no_rows", "no row of numbers was found"))
    if (start := find_printout(head)) is None:
        array, start = read_delimited(text, whole, head, dialect, notes)
    else:
        array = read_printout(from_line(text, head[start].number), dialect, notes)
        if dialect.columns:
            array = array[..., find_columns(dialect.columns, [], [Row(0, ["0"] * array.shape[-1])])[0]]
    check_titles(titles, dialect, array.shape)
    notes[:0] = [f"skipped the heading on line {line.number}: {quoted(line.text)}" for line in head[:start]]
    return array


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
