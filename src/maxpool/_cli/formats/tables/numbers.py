"""From cells to an array, with no value changed on the way."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...._core.errors import PoolingError
from .dialect import quoted

Place: TypeAlias = Callable[[int], str]
"""Says where the cell with this number stands in the file."""

_PLAIN = r"[+-]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[+-]?[0-9]++)?|nan|inf|infinity)"
_INTEGER = re.compile(r"[+-]?[0-9]++")
_GROUPED = r"[+-]?[1-9][0-9]{{0,2}}(?:[{group} \xa0'][0-9]{{3}})++(?:{mark}[0-9]*+)?"
_NUMBER = {
    ".": re.compile(_PLAIN, re.IGNORECASE),
    ",": re.compile(_PLAIN.replace(r"\.", ","), re.IGNORECASE),
}
_GROUPED_NUMBER = {
    ".": re.compile(_GROUPED.format(group=",", mark=r"\.")),
    ",": re.compile(_GROUPED.format(group=".", mark=",")),
}
_TRUTHS = {"true": True, "false": False}
_MISSING = re.compile(r"n/?a|<na>|null|none|-+|\?|#.*", re.IGNORECASE)
_LONGEST_NUMBER = 1000


def is_number(cell: str) -> bool:
    return _reading(cell, ".") is not None or _reading(cell, ",") is not None or cell.lower() in _TRUTHS


def is_missing(cell: str) -> bool:
    """Whether a cell is some program's way to say that it has no value."""
    return _MISSING.fullmatch(cell) is not None


def to_array(
    cells: Sequence[str], place: Place, decimal: str | None, notes: list[str], *, point_is_usual: bool
) -> NDArray[Any]:
    """The cells as bool, int64, uint64 or float64: the first of these that holds them all.

    With `point_is_usual`, 1.234 is a fraction unless other cells show a decimal comma.
    """
    if all(cell.lower() in _TRUTHS for cell in cells):
        return np.array([_TRUTHS[cell.lower()] for cell in cells])
    if len(longest := max(cells, key=len)) > _LONGEST_NUMBER:
        raise PoolingError(f"{place(cells.index(longest))}: a cell may have at most {_LONGEST_NUMBER} characters")
    if all(map(_INTEGER.fullmatch, cells)):
        return _integers(cells, place)
    if not (point_is_usual and decimal != "," and all(map(_NUMBER["."].fullmatch, cells))):
        cells = _plainly(cells, place, decimal or _decimal_mark(cells, place), notes)
    return _integers(cells, place) if all(map(_INTEGER.fullmatch, cells)) else _floats(cells, place)


def _reading(cell: str, mark: str) -> str | None:
    """A cell as Python spells it, if it is a number with this decimal mark."""
    if _NUMBER[mark].fullmatch(cell):
        return cell.replace(mark, ".")
    if _GROUPED_NUMBER[mark].fullmatch(cell):
        return re.sub(f"[^-0-9{mark}]", "", cell).replace(mark, ".")
    return None


def _decimal_mark(cells: Sequence[str], place: Place) -> str:
    """The mark that the first telling cell shows."""
    doubt = None
    for at, cell in enumerate(cells):
        with_point, with_comma = _reading(cell, "."), _reading(cell, ",")
        if with_point is None and with_comma is None:
            raise _not_a_number(cell, place(at))
        if with_point is None or with_comma is None:
            return "," if with_point is None else "."
        if with_point != with_comma and doubt is None:
            doubt = (
                f"{place(at)}: {quoted(cell)} is ambiguous, and no other cell settles it: "
                f"use --decimal point to read it as {with_point}, or --decimal comma to read it as {with_comma}"
            )
    if doubt:
        raise PoolingError(doubt)
    return "."


def _plainly(cells: Sequence[str], place: Place, mark: str, notes: list[str]) -> list[str]:
    readings = []
    for at, cell in enumerate(cells):
        if (reading := _reading(cell, mark)) is None:
            if _reading(cell, "," if mark == "." else ".") is None:
                raise _not_a_number(cell, place(at))
            raise PoolingError(
                f"{place(at)}: {quoted(cell)} does not suit the table's decimal {'point' if mark == '.' else 'comma'}; "
                "write every number with one mark, and name it with --decimal"
            )
        readings.append(reading)
    if (first := next((at for at, cell in enumerate(cells) if len(cell) != len(readings[at])), None)) is not None:
        notes.append(f"{place(first)}: read {quoted(cells[first])} as {readings[first]}, and the like")
    return readings


def _not_a_number(cell: str, place: str) -> PoolingError:
    if not cell:
        return PoolingError(f"{place}: the cell is empty; write a number there, or nan if it has no value")
    if "..." in cell:
        return cut_printout(place)
    if cell.lower() in _TRUTHS:
        return PoolingError(f"{place}: {quoted(cell)} stands among numbers; write 1 or 0")
    way_out = "write nan for a cell with no value" if is_missing(cell) else "correct or remove it"
    return PoolingError(f"{place}: {quoted(cell)} is not a number; {way_out}")


def cut_printout(place: str) -> PoolingError:
    return PoolingError(
        f"{place}: the printout is cut with '...', so values are missing; save the array with numpy.save, "
        "or print its .tolist()"
    )


def _integers(cells: Sequence[str], place: Place) -> NDArray[Any]:
    values = list(map(int, cells))
    least, most = min(values), max(values)
    if least >= -(2**63) and most < 2**63:
        return np.array(values, np.int64)
    if least >= 0 and most < 2**64:
        return np.array(values, np.uint64)
    at = values.index(most if most >= 2**63 else least)
    raise PoolingError(
        f"{place(at)}: no 64-bit integer type holds {quoted(cells[at])} and the other cells; "
        "add .0 to the large numbers to have them rounded"
    )


def _floats(cells: Sequence[str], place: Place) -> NDArray[np.float64]:
    values = np.fromiter(map(float, cells), np.float64, len(cells))
    for at in np.flatnonzero(np.abs(values) >= 2**53).tolist():
        cell, value = cells[at], float(values[at])
        if np.isinf(value) and "inf" not in cell.lower():
            raise PoolingError(f"{place(at)}: {quoted(cell)} is too large for float64; write inf, or scale the table")
        if _INTEGER.fullmatch(cell) and int(cell) != value:
            raise PoolingError(
                f"{place(at)}: the integer {quoted(cell)} would be rounded, as other cells make this a table of "
                "floats; add .0 to it to allow that"
            )
    return values
