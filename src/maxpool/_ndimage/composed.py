"""A filter from NumPy's or torch's own operators, for where our kernels cannot run."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from .._core.filters import Filter, cells_read, runs_of

BORDER, GAP = -1, -2


def composed(xp: Any, cells: Any, filter: Filter, border: Any, moved: Callable[[Any], Any], has_winners: bool) -> Any:
    """The values, and their flat indices or -1. `xp` is the library, and `moved` makes a NumPy array one of its own."""
    shape, marker = tuple(cells.shape), filter.nodata.value if filter.nodata else None

    def pick(earlier: list[Any], later: list[Any]) -> list[Any]:
        wins = (later[0] < earlier[0] if filter.is_minimum else later[0] > earlier[0]) | (later[0] != later[0])
        if filter.nodata:
            wins = (wins | (earlier[1] == GAP)) & (later[1] != GAP)
        return [xp.where(wins, *pair) for pair in zip(later, earlier, strict=True)]

    def cut(parts: list[Any], axis: int, start: int, length: int) -> list[Any]:
        return [part[(slice(None),) * axis + (slice(start, start + length),)] for part in parts]

    def run(doubled: list[list[Any]], axis: int, start: int, length: int) -> list[Any]:
        """As two that overlap, of a length that is a power of two. `doubled` keeps those, from the length 1 on."""
        while 2 ** len(doubled) <= length:
            shift, parts = 2 ** (len(doubled) - 1), doubled[-1]
            doubled.append(pick(*(cut(parts, axis, at, parts[0].shape[axis] - shift) for at in (0, shift))))
        level = length.bit_length() - 1
        return reduce(
            pick, (cut(doubled[level], axis, start + at, shape[axis]) for at in sorted({0, length - 2**level}))
        )

    parts = [cells, moved(np.arange(math.prod(shape)).reshape(shape))] if has_winners or filter.nodata else [cells]
    for axis in filter.axes:
        before, after = filter.reach[axis]
        read = cells_read(np.arange(-before, shape[axis] + after), shape[axis], filter.modes[axis])
        parts = [part[(slice(None),) * axis + (moved(read),)] for part in parts]
        if filter.modes[axis] == "constant":
            is_outside = moved((read < 0).reshape([-1] + [1] * (len(shape) - 1 - axis)))
            parts = [xp.where(is_outside, fill, part) for fill, part in zip((border, BORDER), parts, strict=False)]
    if filter.nodata:
        parts[1] = xp.where((parts[0] == marker) | (parts[0] != parts[0]), GAP, parts[1])
    if filter.footprint is None:
        for axis in reversed(filter.axes):
            parts = run([parts], axis, 0, sum(filter.reach[axis]) + 1)
    else:
        last, doubled, best = filter.axes[-1], [parts], None
        for start, length in runs_of(filter.footprint.reshape(filter.footprint.shape[: last + 1])):
            parts = run(doubled, last, start[last], length)
            for axis in range(last):
                parts = cut(parts, axis, start[axis], shape[axis])
            best = parts = parts if best is None else pick(best, parts)
    if filter.nodata:
        is_gap = (parts[1] == GAP) | (cells == marker) | (cells != cells)
        parts = [xp.where(is_gap, xp.full_like(cells, marker), parts[0]), xp.where(is_gap, BORDER, parts[1])]
    return parts[0], parts[-1] if has_winners else None
