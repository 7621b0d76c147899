"""Lines that look like titles, but change what the numbers below them mean."""

import re
from collections.abc import Iterable

from ...._core.errors import Message, PoolingError, by
from ...._core.geometry import Shape
from .dialect import Dialect, quoted
from .grid import Line

_FROM_MATLAB = "save the matrix with writematrix(A, 'A.csv')"
# Each form's key, how a line of it starts, and what to tell the user.
_OTHER_FORMS = [
    ("matlab", r"1(\.0+)?e[-+][0-9]+ *\*$", f"a MATLAB printout, whose numbers are scaled and rounded; {_FROM_MATLAB}"),
    ("matlab", r"Columns? [0-9]+ (through|and) [0-9]+", f"a MATLAB printout, which is wrapped; {_FROM_MATLAB}"),
    ("r", r"\[,1\]|\[1,\]", 'an R printout; use write.table(x, "x.csv", sep=",", row.names=FALSE, col.names=FALSE)'),
    ("surfer", r"DSAA$", "a Surfer grid; convert it with gdal_translate IN out.tif"),
    (
        "grass",
        r"(north|south): *[-+0-9]",
        "a GRASS grid; read it with r.in.ascii, and save it as GeoTIFF with r.out.gdal",
    ),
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


def check_form(lines: Iterable[Line], dialect: Dialect) -> None:
    """Refuse another program's form, and a scale or a no-data value that would be skipped."""
    for number, line in lines:
        text = line.strip('# \t"')
        for key, start, form in _OTHER_FORMS:
            if re.match(start, text):
                template = "line {line}: {text} shows " + form
                raise PoolingError(Message(f"{key}_printout", template, line=number, text=quoted(text)))
        if (scale := _SCALE.match(text)) and not re.fullmatch(r"1(\.0*)?", scale["value"]):
            raise PoolingError(
                f"line {number}: {quoted(text)} states a scale, which would not be applied; "
                "to pool the numbers as they are written, skip every line above them with --skip-rows"
            )
        if (nodata := _NODATA.match(text)) and dialect.gap_value is None and not dialect.skips_empty_rows:
            raise PoolingError(f"line {number}: {quoted(text)} states a no-data value; use --nodata {nodata['value']}")


def check_stated_shape(lines: Iterable[Line], shape: Shape) -> None:
    for number, line in lines:
        text = line.strip('# \t"')
        for pattern, sizes in _SHAPES.items():
            stated = re.match(pattern, text, re.IGNORECASE)
            if stated and re.sub("[^0-9]+", "x", stated[1]) != by(shape[sizes]):
                raise PoolingError(
                    f"line {number}: {quoted(text)} states a shape, but the numbers stand as {by(shape)}; "
                    "to pool them so, skip every line above them with --skip-rows, or else save the array as .npy"
                )
