"""Plans a call as a `Job`: the filters to apply in sequence, any to subtract, and the element types."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .._core.errors import PoolingError, brief
from .._core.filters import Filter, runs_of
from .._core.geometry import Shape
from .._core.nodata import NoData
from .._core.tracers import is_compiling
from .arguments import Arguments, integer, number, parse_filter

FLOATS = {"float16": 65504.0, "bfloat16": 3.38e38, "float32": 3.4e38, "float64": 1.7e308}
"""The largest value of each type, which need only be exact enough to rank them."""
RANGES: dict[str, tuple[float, float]] = {
    "bool": (0, 1),
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
    **{name: (-most, most) for name, most in FLOATS.items()},
}
MAXIMUM, MINIMUM, DILATION = "maximum", "minimum", "dilation"
"""A dilation is the maximum under the mirrored window. An erosion is the minimum."""


class Operation(NamedTuple):
    steps: tuple[str, ...]
    minus: tuple[str, ...] | None = None
    """The steps whose result is subtracted. An empty sequence, here or in `steps`, stands for the input itself."""


class Job(NamedTuple):
    steps: tuple[Filter, ...]
    minus: tuple[Filter, ...] | None
    iterations: int
    """How often each step is repeated. 0 means until nothing changes."""
    is_binary: bool
    nodata: NoData | None
    working_type: str
    result_type: str


def plan(operation: Operation, given: Arguments, shape: Shape, element: str, output: str | None) -> Job:
    """`element` and `output` are NumPy's names for the types of the input and the result."""
    filter, iterations = parse_filter(given, len(shape)), max(integer("iterations", given.iterations), 0)
    marker = None if given.nodata is None else NoData(number("nodata", given.nodata))
    nodata = marker and marker.held_by(element)
    working = "bool" if given.is_binary else element
    result = output or working
    if marker and nodata and not given.is_binary:
        cval = nodata.value if rounded(element, filter.cval) == nodata.value else filter.cval
        filter = filter._replace(nodata=nodata, cval=cval)
        result = _type_with_nodata(marker, element, output, operation.minus is not None)
    if "constant" not in filter.modes:
        filter = filter._replace(cval=None)
    elif result != working and output and not holds(working, filter.cval):
        working = _wider_type(working, output)

    def step(name: str) -> Filter:
        oriented = _mirrored(filter) if name == DILATION else filter._replace(is_minimum=name == MINIMUM)
        typed = oriented._replace(cval=_border_value(oriented, working))
        # A compiled graph does not know the footprint's cells, so its operator checks them.
        return typed if is_compiling() else checked(typed, shape, given.is_binary)

    minus = None if operation.minus is None else tuple([step(name) for name in operation.minus])
    steps = tuple([step(name) for name in operation.steps])
    return Job(steps, minus, iterations, given.is_binary, nodata, working, result)


def holds(element: str, value: float | None) -> bool:
    """Whether a cell of this type can be exactly this value."""
    held = rounded(element, value)
    return held is not None and (held == (value or 0) or value != value)


def rounded(element: str, value: float | None) -> float | None:
    """The value as a cell of this type holds it, or None if none can."""
    with suppress(PoolingError):
        held = NoData(value or 0).held_by(element)
        return None if held is None else held.value
    return None


def _wider_type(element: str, output: str) -> str:
    """A type in which the cells can meet a `cval` that only `output` can hold, without being rounded first."""
    if element in FLOATS or output in FLOATS:
        return "float64"
    (least, most), (wide_least, wide_most) = RANGES[element], RANGES[output]
    return output if wide_least <= least and most <= wide_most else element


def checked(filter: Filter, shape: Shape, may_be_empty: bool = False) -> Filter:
    """Refuse a footprint that leaves some window empty. A footprint of all ones becomes a box."""
    if filter.footprint is not None and not filter.footprint.all():
        if not (may_be_empty or filter.footprint.any()):
            raise PoolingError("footprint is all zeros, which leaves the window without a cell; set at least one")
        if filter.cval is None and "constant" in filter.modes and _can_miss_the_input(filter, shape):
            raise PoolingError(
                "cval is the result wherever the footprint lies wholly outside the input, but the input's type cannot "
                "hold it; give a cval that it can hold, or output=float"
            )
        return filter
    # The extended input is periodic, so a longer box sees no new value. Dropping whole periods keeps the order of ties.
    reach = list(filter.reach)
    for axis in filter.axes:
        period = max(2 * (shape[axis] - (filter.modes[axis] == "mirror")), 1)
        before, after = (min(side, period + side % period) for side in reach[axis])
        reach[axis] = before, after
    return filter._replace(footprint=None, reach=tuple(reach))


def _can_miss_the_input(filter: Filter, shape: Shape) -> bool:
    """Whether the footprint of some cell lies wholly in the constant border."""
    if filter.has_centre:
        return False
    # A longer axis only has more results whose windows lie wholly inside it.
    lengths = [min(length, sum(sides) + 1) for length, sides in zip(shape, filter.reach, strict=True)]
    misses = np.ones(lengths, bool)
    for start, count in runs_of(filter.footprint):
        spans = zip(start, [*start[:-1], start[-1] + count - 1], lengths, filter.reach, filter.modes, strict=True)
        hits = [
            slice(max(before - last, 0), max(length + before - first, 0)) if mode == "constant" else slice(None)
            for first, last, length, (before, _), mode in spans
        ]
        misses[tuple(hits)] = False
    return bool(misses.any())


def _mirrored(filter: Filter) -> Filter:
    footprint = None if filter.footprint is None else np.flip(filter.footprint)
    return filter._replace(footprint=footprint, reach=tuple([(after, before) for before, after in filter.reach]))


def _border_value(filter: Filter, element: str) -> float | None:
    cval, (least, most) = filter.cval, RANGES[element]
    if cval is None:
        return None
    if element in FLOATS:
        return float(cval) if abs(cval) < 2**1023 or isinstance(cval, float) else math.inf if cval > 0 else -math.inf
    if holds(element, cval):
        return int(cval)
    if cval > most if filter.is_minimum else cval < least:
        return None
    raise PoolingError(
        f"cval={brief(cval)} could win the {MINIMUM if filter.is_minimum else MAXIMUM}, but {element} holds only the "
        f"integers from {least} to {most}; give one of those, or output=float"
    )


def _type_with_nodata(nodata: NoData, element: str, output: str | None, is_difference: bool) -> str:
    """The result's type. A difference can be any number, so only NaN can mark its missing cells."""
    if output is None:
        narrow = RANGES[element][1] < 2**16
        return element if element in FLOATS or not is_difference else "float32" if narrow else "float64"
    given, held = (math.nan, math.nan) if is_difference else (nodata.value, rounded(element, nodata.value))
    if rounded(output, held) is None:
        raise PoolingError(f"output holds {output}, which cannot mark the gaps with {held}; use output=float")
    if given == given and rounded(output, held) != rounded(output, given):
        raise PoolingError(f"{element} holds nodata={nodata} as {held}, and so would output; pass nodata={held}")
    return output
