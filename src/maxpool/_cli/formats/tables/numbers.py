"""From cells to an array, with no value changed on the way."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...._core.errors import Message, PoolingError
from .dialect import Dialect, quoted
from .sheet import CELL, cells_of, substituted

Place: TypeAlias = Callable[[int], str]
"""Says where the cell with this index stands in the file."""

_PLAIN = r"[+-]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[+-]?[0-9]++)?|nan|inf|infinity)"
_INTEGER = r"[+-]?[0-9]++"
_NUMBER = {mark: re.compile(_PLAIN.replace(r"\.", f"[{mark}]"), re.IGNORECASE) for mark in ".,"}
_GROUPED_NUMBER = {
    mark: re.compile(rf"[+-]?[1-9][0-9]{{0,2}}(?:[{group} \xa0'][0-9]{{3}})++(?:[{mark}][0-9]*+)?")
    for mark, group in (".,", ",.")
}
_BOOLEANS = ("true", "false")
_GAPS = ("", "na", "n/a", "#n/a")
_MISSING = re.compile(r"n/?a|<na>|null|none|--?|\?|#.*", re.IGNORECASE)
_LONGEST_NUMBER = 1000


def is_number(cell: str) -> bool:
    return _parsed(cell, ".") is not None or _parsed(cell, ",") is not None or cell.lower() in _BOOLEANS


def value_of(cell: str) -> float:
    """With either decimal mark. What is no number is NaN."""
    return float(_parsed(cell, ".") or _parsed(cell, ",") or "nan")


def has_word(text: str) -> bool:
    words = re.findall(r"[^\W\d_]++", re.sub(r"(?<=[0-9.])e", "", text.lower()))
    return not set(words) <= {"nan", "inf", "infinity", *_BOOLEANS}


def is_gap(cell: str) -> bool:
    """Whether `--nodata` makes it a missing cell."""
    return cell.lower() in _GAPS


def is_missing(cell: str) -> bool:
    """Whether a cell is some program's way to say that it has no value."""
    return _MISSING.fullmatch(cell) is not None


def to_array(cells: str, place: Place, dialect: Dialect, notes: list[str], *, point_is_usual: bool) -> NDArray[Any]:
    """The cells of a sheet's text as bool, int64, uint64 or float64: the first of these that holds them all.

    With `point_is_usual`, 1.234 is a fraction unless other cells show a decimal comma.
    """
    if _all(cells, "|".join(_BOOLEANS)):
        return np.fromiter((cell.lower() == "true" for cell in cells_of(cells)), bool)
    if dialect.gap_value is not None:
        cells = _with_gaps_filled(cells, dialect.gap_value)
    if long := re.search(rf"\0[^\0\n]{{{_LONGEST_NUMBER + 1}}}", cells):
        raise PoolingError(f"{place(_index(long))}: a cell may have at most {_LONGEST_NUMBER} characters")
    if not dialect.wants_floats and _all(cells, _INTEGER):
        return _integers(cells, place)
    if not (point_is_usual and dialect.decimal != "," and _all(cells, _PLAIN)):
        cells = _with_decimal_points(cells, place, dialect.decimal or _decimal_mark(cells, place), notes)
    return _integers(cells, place) if not dialect.wants_floats and _all(cells, _INTEGER) else _floats(cells, place)


def _other_than(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\0(?!(?:{pattern})[\0\n])([^\0\n]*+)", re.IGNORECASE)


def _all(cells: str, pattern: str) -> bool:
    return _other_than(pattern).search(cells) is None


def _index(cell: re.Match[str]) -> int:
    return cell.string.count(CELL, 0, cell.start())


def _with_gaps_filled(cells: str, value: float) -> str:
    if _all(cells, "|".join(_BOOLEANS + _GAPS)):
        cells = cells.lower().replace("true", "1").replace("false", "0")
    spelling = str(value) if isinstance(value, int) else "nan"  # Among floats, NaN is missing whatever the marker.
    return substituted(rf"(?i)\0(?:{'|'.join(_GAPS)})(?=[\0\n])", CELL + spelling, cells)


def _parsed(cell: str, mark: str) -> str | None:
    """A cell as Python spells it, if it is a number with this decimal mark."""
    if _NUMBER[mark].fullmatch(cell):
        return cell.replace(mark, ".")
    if _GROUPED_NUMBER[mark].fullmatch(cell):
        return re.sub(f"[^-0-9{mark}]", "", cell).replace(mark, ".")
    return None


def _decimal_mark(cells: str, place: Place) -> str:
    """The mark of the first cell that can be read in only one way."""
    refusal = None
    for found in _other_than(_INTEGER).finditer(cells):
        with_point, with_comma = _parsed(found[1], "."), _parsed(found[1], ",")
        if with_point is None or with_comma is None:
            return "." if with_comma is None else ","
        if with_point != with_comma and refusal is None:
            advice = f"use --decimal point to read it as {with_point}, or --decimal comma to read it as {with_comma}"
            refusal = f"{place(_index(found))}: {quoted(found[1])} is ambiguous, and no cell settles it; {advice}"
    if refusal:
        raise PoolingError(refusal)
    return "."


def _with_decimal_points(cells: str, place: Place, mark: str, notes: list[str]) -> str:
    def ungrouped(found: re.Match[str]) -> str:
        if (parsed := _parsed(found[1], mark)) is None:
            raise _bad_cell(found[1], place(_index(found)), mark)
        return CELL + parsed

    unusual = _other_than(_NUMBER[mark].pattern)
    if first := unusual.search(cells):
        notes.append(f"{place(_index(first))}: read {quoted(first[1])} as {ungrouped(first)[1:]}, and the like")
        cells = unusual.sub(ungrouped, cells)
    return cells.replace(mark, ".")


def _bad_cell(cell: str, place: str, mark: str) -> PoolingError:
    if not cell:
        text = "{place}: the cell is empty; write a number there, or use --nodata nan to skip such cells"
        return PoolingError(Message("cell_empty", text, place=place))
    if "..." in cell:
        return cut_printout(place)
    if cell.lower() in _BOOLEANS:
        return PoolingError(f"{place}: {quoted(cell)} stands among numbers; write 1 or 0")
    if is_number(cell):
        name = "point" if mark == "." else "comma"
        return PoolingError(f"{place}: {quoted(cell)} does not suit the table's decimal {name}; use one mark only")
    advice = "leave it empty, and use --nodata nan" if is_missing(cell) else "correct or remove it"
    advice = "use --nodata nan to skip such cells" if is_gap(cell) else advice
    return not_a_number(place, cell, advice)


def not_a_number(place: str, cell: str, advice: str) -> PoolingError:
    template = "{place}: {text} is not a number; {advice}"
    return PoolingError(Message("cell_not_number", template, place=place, text=quoted(cell), advice=advice))


def cut_printout(place: str) -> PoolingError:
    text = "{place}: the printout is cut with '...'; save the whole array with numpy.save, or print its .tolist()"
    return PoolingError(Message("cut_printout", text, place=place))


def _integers(cells: str, place: Place) -> NDArray[Any]:
    with suppress(OverflowError):
        return np.fromiter(map(int, cells_of(cells)), np.int64, cells.count(CELL))
    if all(0 <= int(cell) < 2**64 for cell in cells_of(cells)):
        return np.fromiter(map(int, cells_of(cells)), np.uint64)
    at, cell = max(enumerate(cells_of(cells)), key=lambda found: abs(int(found[1])))
    advice = "add .0 to the large numbers to have them rounded"
    raise PoolingError(f"{place(at)}: no 64-bit integer type holds {quoted(cell)} and the other cells; {advice}")


def _floats(cells: str, place: Place) -> NDArray[np.float64]:
    values = np.fromiter(map(float, cells_of(cells)), np.float64, cells.count(CELL))
    is_large = (values >= 2**53) | (values <= -(2**53))
    for at, cell in compress(enumerate(cells_of(cells)), is_large) if is_large.any() else ():
        if math.isinf(float(cell)) and "inf" not in cell.lower():
            raise PoolingError(f"{place(at)}: {quoted(cell)} is too large for float64; write inf, or scale the table")
        if cell.lstrip("+-").isdigit() and int(cell) != float(cell):
            cause = f"the integer {quoted(cell)} would be rounded, as other cells make this a table of floats"
            raise PoolingError(f"{place(at)}: {cause}; add .0 to it to allow that")
    return values
