"""Computes a filter with NumPy's or torch's own operators, where our kernels cannot run."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from .._core.filters import Filter, cells_read, runs_of

BORDER, MISSING = -1, -2
"""The indices that stand for `cval` and for a missing cell."""


def composed(xp: Any, cells: Any, filter: Filter, border: Any, to_xp: Callable[[Any], Any], has_winners: bool) -> Any:
    """The values, and their flat indices or -1. `xp` is NumPy or torch, and `to_xp` converts a NumPy array to it."""
    shape, marker = tuple(cells.shape), filter.nodata.value if filter.nodata else None

    def pick(earlier: list[Any], later: list[Any]) -> list[Any]:
        wins = (later[0] < earlier[0] if filter.is_minimum else later[0] > earlier[0]) | (later[0] != later[0])
        if filter.nodata:
            wins = (wins | (earlier[1] == MISSING)) & (later[1] != MISSING)
        return [xp.where(wins, *pair) for pair in zip(later, earlier, strict=True)]

    def narrow(parts: list[Any], axis: int, start: int, length: int) -> list[Any]:
        return [part[(slice(None),) * axis + (slice(start, start + length),)] for part in parts]

    def sliding(table: list[list[Any]], axis: int, start: int, length: int) -> list[Any]:
        """A sliding maximum by a sparse table, whose `table[k]` holds the windows of `2**k` cells."""
        while 2 ** len(table) <= length:
            shift, parts = 2 ** (len(table) - 1), table[-1]
            table.append(pick(*(narrow(parts, axis, at, parts[0].shape[axis] - shift) for at in (0, shift))))
        level = length.bit_length() - 1
        return reduce(
            pick, (narrow(table[level], axis, start + at, shape[axis]) for at in sorted({0, length - 2**level}))
        )

    parts = [cells, to_xp(np.arange(math.prod(shape)).reshape(shape))] if has_winners or filter.nodata else [cells]
    for axis in filter.axes:
        before, after = filter.reach[axis]
        read = cells_read(np.arange(-before, shape[axis] + after), shape[axis], filter.modes[axis])
        parts = [part[(slice(None),) * axis + (to_xp(read),)] for part in parts]
        if filter.modes[axis] == "constant":
            is_outside = to_xp((read < 0).reshape([-1] + [1] * (len(shape) - 1 - axis)))
            parts = [xp.where(is_outside, fill, part) for fill, part in zip((border, BORDER), parts, strict=False)]
    if filter.nodata:
        parts[1] = xp.where((parts[0] == marker) | (parts[0] != parts[0]), MISSING, parts[1])
    if filter.footprint is None:
        for axis in reversed(filter.axes):
            parts = sliding([parts], axis, 0, sum(filter.reach[axis]) + 1)
    else:
        last, table, best = filter.axes[-1], [parts], None
        for start, length in runs_of(filter.footprint.reshape(filter.footprint.shape[: last + 1])):
            parts = sliding(table, last, start[last], length)
            for axis in range(last):
                parts = narrow(parts, axis, start[axis], shape[axis])
            best = parts = parts if best is None else pick(best, parts)
    if filter.nodata:
        is_missing = (parts[1] == MISSING) | (cells == marker) | (cells != cells)
        parts = [xp.where(is_missing, xp.full_like(cells, marker), parts[0]), xp.where(is_missing, BORDER, parts[1])]
    return parts[0], parts[-1] if has_winners else None
