"""Checks SciPy's arguments, and turns them into a `Filter`."""

from __future__ import annotations

import math
import numbers
import operator
from typing import Any, NamedTuple

import numpy as np

from .._core.errors import PoolingError, brief, by
from .._core.filters import Filter
from .._core.tracers import is_compiling

MODES = {mode: mode for mode in ("reflect", "constant", "nearest", "mirror", "wrap")}
MODES |= {"grid-mirror": "reflect", "grid-constant": "constant", "grid-wrap": "wrap"}
WRONG_LENGTH = "a sequence argument must have length equal to input rank"
"""Programs that were written for SciPy look for these words."""


class WrongType(PoolingError, TypeError):
    """Programs that were written for SciPy expect a `TypeError` here."""


class Arguments(NamedTuple):
    """The unchecked arguments. A binary function passes `structure` as `footprint`, and `border_value` as `cval`."""

    size: Any
    footprint: Any
    structure: Any
    output: Any
    mode: Any
    cval: Any
    origin: Any
    axes: Any
    nodata: Any
    iterations: Any = 1
    mask: Any = None
    is_binary: bool = False


def parse_filter(given: Arguments, ndim: int) -> Filter:
    """The maximum filter that the arguments describe. Its `cval` is not yet checked against the input's type."""
    axes = parse_axes(given.axes, ndim)
    footprint = _footprint(given, len(axes))
    if footprint is not None:
        sizes = list(footprint.shape)
    elif getattr(given.size, "ndim", 0) > 1:
        raise PoolingError(f"size has {given.size.ndim} axes, like a window's cells; pass it as footprint=")
    elif given.size is not None:
        sizes = [_whole_number("size", entry) for entry in _per_axis("size", given.size, len(axes))]
    else:
        raise PoolingError("give size= for a box, as in size=3, or footprint= for a window of any shape")
    origins, modes = _per_axis("origin", given.origin, len(axes)), _per_axis("mode", given.mode, len(axes))
    reach, all_modes = [(0, 0)] * ndim, ["nearest"] * ndim
    for axis, size, origin, mode in zip(axes, sizes, origins, modes, strict=True):
        if size < 1:
            raise PoolingError(f"size={brief(given.size)} leaves the window without a cell; use sizes of 1 or more")
        if not isinstance(mode, str) or mode not in MODES:
            raise PoolingError(f"mode={brief(given.mode)} is not supported; use one of {', '.join(MODES)}")
        before = size // 2 + _whole_number("origin", origin)
        # As in SciPy, a box ignores the origin on an axis of size 1, so that one origin can serve all axes.
        if not 0 <= before < size and not (size == 1 < len(axes) and not given.is_binary and _may_be_box(footprint)):
            raise PoolingError(
                f"invalid origin={brief(given.origin)}: it lies outside the window, which has {size} cells on axis "
                f"{axis}; use {-(size // 2)} to {(size - 1) // 2} there"
            )
        if size > 1:
            reach[axis], all_modes[axis] = (before, size - 1 - before), MODES[mode]
    if footprint is not None:
        footprint = footprint.transpose([axes.index(axis) for axis in sorted(axes)])
        footprint = footprint.reshape([before + after + 1 for before, after in reach])
    cval = number("border_value" if given.is_binary else "cval", given.cval)
    return Filter(footprint, tuple(reach), tuple(all_modes), cval != 0 if given.is_binary else cval)


def parse_axes(axes: Any, ndim: int) -> list[int]:
    if axes is None:
        return list(range(ndim))
    entries = [integer("axes", entry) for entry in (axes if is_sequence(axes) else [axes])]
    if not all(-ndim <= entry < ndim for entry in entries):
        raise PoolingError(f"axis or axes={brief(axes)} is out of range for an input of {ndim} axes")
    if len({entry % ndim for entry in entries}) < len(entries):
        raise PoolingError(f"axes={brief(axes)} names an axis twice; axes must be unique")
    return [entry % ndim for entry in entries]


def integer(name: str, entry: Any) -> int:
    try:
        return operator.index(entry)
    except TypeError:
        raise WrongType(f"{name} takes integers, and {brief(entry)} cannot be interpreted as an integer") from None


def number(name: str, entry: Any) -> float:
    """A Python number, which unlike NumPy's compares by its true value."""
    if getattr(entry, "ndim", None) == 0 and not hasattr(entry, "filled"):  # `np.ma.masked` would give 0.
        entry = entry.item()
    if not isinstance(entry, numbers.Real):
        raise WrongType(f"{name} takes real numbers, not {brief(entry)}")
    return entry if isinstance(entry, int) else float(entry)


def is_sequence(argument: Any) -> bool:
    return not isinstance(argument, (int, str)) and hasattr(argument, "__iter__") and getattr(argument, "ndim", 1) > 0


def numeric_array(name: str, argument: Any) -> Any:
    """A footprint or a mask as a NumPy array. Masked cells count as zeros."""
    if hasattr(argument, "detach") and not isinstance(argument, np.ndarray):
        argument = (argument != 0).cpu().numpy()
    if is_compiling():
        return np.asarray(argument)
    try:
        array = np.ma.filled(argument, 0) if hasattr(argument, "filled") else np.asarray(argument)
    except ValueError:
        raise PoolingError(f"{name} is ragged: its lists differ in length or depth; make them all alike") from None
    if array.dtype.kind in "OSUMm":
        raise WrongType(f"{name} must be an array of numbers or bools, not {brief(argument)}")
    return array


def _footprint(given: Arguments, rank: int) -> Any:
    name, footprint = "structure" if given.is_binary else "footprint", given.footprint
    if footprint is not None:
        footprint = numeric_array(name, footprint) != 0
    elif given.is_binary:
        return np.abs(np.indices((3,) * rank) - 1).sum(0) <= 1
    if given.structure is not None:
        structure = numeric_array("structure", given.structure)
        if structure.any():
            raise PoolingError(
                "structure is not flat: its values would be added to the cells. To give the window's shape, pass it "
                "as footprint=; for a structure of heights, use scipy.ndimage"
            )
        if footprint is None:
            name, footprint = "structure", structure == 0
        elif footprint.shape != structure.shape:
            raise PoolingError(
                f"structure is {by(structure.shape)} and footprint {by(footprint.shape)}; drop structure"
            )
    if footprint is not None and footprint.ndim != rank:
        raise PoolingError(
            f"{name}.ndim ({footprint.ndim}) must match len(axes) ({rank}), as {WRONG_LENGTH}; give {name} an axis for "
            "each of the input's, or name the ones that it lies along, as in axes=(0, 1) for a photo or axes=(-2, -1) "
            "for a batch"
        )
    if footprint is not None and 0 in footprint.shape:
        raise PoolingError(f"{name} must not be empty, but has the shape {footprint.shape}")
    return footprint


def _may_be_box(footprint: Any) -> bool:
    return footprint is None or is_compiling() or bool(footprint.all())


def _per_axis(name: str, argument: Any, rank: int) -> list[Any]:
    if isinstance(argument, (dict, set)):
        raise WrongType(f"{name}={brief(argument)} has no order; give a tuple with an entry for each of axes=")
    entries = list(argument) if is_sequence(argument) else [argument] * rank
    if len(entries) != rank:
        raise PoolingError(
            f"{name}={brief(argument)} has {len(entries)} entries, but {rank} axes are filtered, and {WRONG_LENGTH}; "
            "give one entry for each axis, or name the axes with axes="
        )
    return entries


def _whole_number(name: str, entry: Any) -> int:
    value = entry if type(entry) is int else number(name, entry)
    if not isinstance(value, int) and not (math.isfinite(value) and value == int(value)):
        raise PoolingError(f"{name} takes whole numbers, not {brief(entry)}")
    return int(value)
