"""The lines above a table's data: which they are, and whether they change what the numbers mean."""

import re
from collections.abc import Iterable, Sequence

from ...._core.errors import Message, PoolingError, by
from ...._core.geometry import Shape
from .dialect import Dialect, quoted
from .numbers import has_word, is_gap, is_missing, is_number, value_of
from .sheet import Line, Row

# As in "about 1.5" or "12 kg", but not "Sensor 1", "x1", "m^2" or a date.
_ONE_NUMBER = re.compile(r"(?![A-Z]\w*+ [0-9]++$)[^0-9]*+(?<![\w^])[0-9]++(?:[.,][0-9]++)?[^0-9]*+")
_FROM_MATLAB = "save the matrix with writematrix(A, 'A.csv')"
# For each format that is not read: the key of its message, how one of its lines starts, and what to tell the user.
_OTHER_FORMATS = [
    ("matlab", r"1(\.0+)?e[-+][0-9]+ *\*$", f"a MATLAB printout, whose numbers are scaled and rounded; {_FROM_MATLAB}"),
    ("matlab", r"Columns? [0-9]+ (through|and) [0-9]+", f"a MATLAB printout, which is wrapped; {_FROM_MATLAB}"),
    ("r", r"\[,1\]|\[1,\]", 'an R printout; use write.table(x, "x.csv", sep=",", row.names=FALSE, col.names=FALSE)'),
    ("surfer", r"DSAA$", "a Surfer grid; convert it with gdal_translate IN out.tif"),
    ("grass", r"(north|south): *[-+0-9]", "a GRASS grid; convert it to GeoTIFF with r.in.ascii and r.out.gdal"),
    ("mtx", r"%%MatrixMarket", "a Matrix Market file; read it with scipy.io.mmread, and save the dense array as .npy"),
]
_EQUALS = r"\s*[\s:=,;]\s*"
_NUMBER = r"(?P<value>[-+]?([0-9.]+(e[-+]?[0-9]+)?|inf|nan))[\s,;]*$"
_SCALE = re.compile(rf"(multiplier|scale|scal(e|ing)[ _]?factor){_EQUALS}{_NUMBER}", re.IGNORECASE)
_NODATA = re.compile(rf"(no[-_ ]?data|missing|null|_?fill)([ _]?value)?{_EQUALS}{_NUMBER}", re.IGNORECASE)
# Each way to state a shape, and which of its sizes that is.
_SHAPES = {
    r"(?:(?:array|data|matrix|input) )?(?:shape|dims?|dimensions)\W+([0-9]+(?:[x×, ]+[0-9]+)+)\W*$": slice(None),
    r"([0-9]+[x×][0-9]+) (?:\w+ (?:matrix|array)$|Matrix\{)": slice(None),
    rf"n?rows{_EQUALS}([0-9]+)[\s,;]*$": slice(-2, -1),
    rf"n?col(?:umn)?s{_EQUALS}([0-9]+)[\s,;]*$": slice(-1, None),
}


def check_titles(lines: Iterable[Line], dialect: Dialect, shape: Shape = ()) -> None:
    """Refuse another program's format, and a stated scale, no-data value or shape that would be ignored."""
    for number, line in lines:
        text = line.strip('# \t"')
        states = f"line {number}: {quoted(text)} states"
        advice = "to pool the numbers as they are written, skip every line above them with --skip-rows"
        for key, start, format in _OTHER_FORMATS:
            if re.match(start, text):
                template = "line {line}: {text} shows " + format
                raise PoolingError(Message(f"{key}_printout", template, line=number, text=quoted(text)))
        if (scale := _SCALE.match(text)) and not re.fullmatch(r"1(\.0*)?", scale["value"]):
            raise PoolingError(f"{states} a scale, which would not be applied; {advice}")
        if (nodata := _NODATA.match(text)) and dialect.gap_value is None and not dialect.skips_empty_rows:
            raise PoolingError(f"{states} a no-data value; use --nodata {nodata['value']}")
        for pattern, sizes in _SHAPES.items() if shape else ():
            if (stated := re.match("(?i)" + pattern, text)) and re.sub("[^0-9]+", "x", stated[1]) != by(shape[sizes]):
                raise PoolingError(f"{states} a shape, but the numbers stand as {by(shape)}; {advice}")


def counts(cells: Iterable[str], start: int = 0) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def is_header(row: Row, data: Row) -> bool:
    """Whether a heading has a name over each cell of the data, save perhaps in the corner."""
    pairs = zip(row.cells[1:], data.cells[1:], strict=False)
    return len(row.cells) == len(data.cells) and all(name or not cell for name, cell in pairs)


def count_headings(rows: Sequence[Row], columns: Sequence[int], has_gaps: bool, known: int = 0) -> int:
    """How many rows stand above the data in these columns. The first `known` do."""

    def content(row: Row) -> list[str]:
        # A title may stand wholly above the labels.
        return list(filter(None, row.at(columns))) or list(filter(None, row.cells))

    data = next((row for row in rows[known:] if content(row) and all(map(is_number, content(row)))), rows[-1])
    width, count = len(content(data)), known
    for at, row in enumerate(rows[known:], known):
        is_under_header = count > 0 and is_header(rows[count - 1], data)
        is_empty = bool(row.at(columns)) and all(map(is_gap, row.at(columns)))
        is_mistyped = len(row.cells) == len(data.cells) and all(map(_ONE_NUMBER.fullmatch, content(row)))
        if not _may_be_heading(content(row), width, len(row.cells) < len(data.cells)) and not (is_empty and has_gaps):
            break
        # Rows that are empty or mistyped are data, unless a heading follows them.
        if not ((is_empty and (has_gaps or is_under_header)) or (is_mistyped and (width == 1 or is_under_header))):
            count = at + 1
    return count


def _may_be_heading(cells: Sequence[str], width: int, is_short: bool) -> bool:
    numbers = sum(map(is_number, cells))
    if all(map(is_gap, cells)) or (len(cells) == width and all(map(is_missing, cells))):
        return False
    if numbers == 0:
        text = " ".join(cells)
        return text.strip(". ") != "" and (has_word(text) or not re.search("[0-9]", text))
    words = sum(has_word(cell) and not is_missing(cell) for cell in cells)
    is_wordy = numbers <= 2 * words and not all(map(is_number, cells[:2]))
    return is_wordy and len(cells) != width and (is_short or numbers < width)


def has_blank_corner(row: Row, below: Row) -> bool:
    """Whether this is a header as pandas writes it, with no name over the index."""
    corner, *names = row.cells
    is_named = any(names) and (counts(filter(None, names)) or not any(map(is_number, names)))
    return not corner and bool(below.cells[0]) and is_named and is_header(row, below) and not is_gap(names[0])


def is_header_of_numbers(first: Row, below: Sequence[Row], columns: Sequence[int]) -> bool:
    """Whether a first row of numbers only names the columns. Where it may or may not, the table is refused."""
    if len(columns) < 3 or counts(filter(None, first.cells)):
        names, second = (list(filter(None, row.cells)) for row in (first, below[0]))
    else:
        names, second = (list(filter(None, row.at(columns))) for row in (first, below[0]))
    cells = [cell for row in below for cell in row.at(columns) if not is_gap(cell)]
    decimals = sum(is_number(cell) and re.search("[.,eE]", cell) is not None for cell in cells)
    if len(names) > 2 and counts(names) and 2 * decimals >= len(cells) > 0:
        return True
    if len(names) < 2:  # Many a column starts with 0, but pandas writes every float with its point.
        is_ambiguous = first.cells == ["0"] and decimals == len(cells) > 0
    else:
        counted = [value_of(cell) == number for number, cell in enumerate(names + second)]
        is_ambiguous = all(counted[: len(names)]) and not all(counted) and (len(names) > 2 or counts(names))
    # Beside labels, a header shows by its name over dates, or by its years.
    is_name = not re.search("[0-9]", first.cells[0]) and all(re.search("[0-9]", row.cells[0]) for row in below)
    are_years = [all(re.fullmatch("(19|20)[0-9]{2}", cell) for cell in row.at(columns)) for row in (first, below[0])]
    if is_ambiguous or (0 not in columns and (is_name or (are_years == [True, False] and len(columns) > 1))):
        advice = "use --skip-rows {line} if it is a header, or --skip-rows {above} if it is data"
        text, shown = "line {line}: {text} may only name the columns; " + advice, quoted(" ".join(first.cells))
        raise PoolingError(Message("maybe_header", text, line=first.line, text=shown, above=first.line - 1))
    return False
