"""Filters xarray's objects: dimension names become axes, fill values become `nodata`, and the coordinates stay."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import xarray

from .._arrays.coordinates import labels_among_data
from .._arrays.variables import MARKERS, PACKING, pool_variable, stated_markers
from .._core.arguments import parse_nodata, parse_window
from .._core.errors import PoolingError, brief
from .._core.request import Request
from . import arrays
from .arguments import Arguments, is_sequence, number, parse_axes
from .jobs import Operation, rounded

Apply = Callable[[Any, Operation, Arguments], Any]
_VALUE_ATTRS = *MARKERS, "add_offset", "offsets", "valid_range", "valid_min", "valid_max", "actual_range"
"""Attributes that describe the input's values, and are wrong for a difference or a binary result."""


def apply(input: Any, operation: Operation, given: Arguments, apply_to_cells: Apply) -> Any:
    if arrays.is_array(given.output):
        raise PoolingError("output cannot be an array, as the result has labels of its own; give a dtype, or none")
    names = [] if given.axes is None else list(given.axes) if is_sequence(given.axes) else [given.axes]
    if isinstance(input, xarray.DataArray):
        return _array(input, operation, given, names, apply_to_cells)
    if not names or not all(name in input.dims for name in names):
        raise PoolingError(f"for a Dataset, axes= must name some of {tuple(input.dims)}, not {brief(given.axes)}")
    result = input.copy()
    for name, array in input.drop_vars(labels_among_data(input)).data_vars.items():
        if set(names) & set(array.dims):
            try:
                result[name] = _array(array, operation, given, names, apply_to_cells, name).variable
            except PoolingError as error:
                advice = f"or leave it out with input.drop_vars({name!r})"
                raise type(error)(f"in the variable {name!r}, {error}; {advice}") from None
    return result


def _array(
    array: Any, operation: Operation, given: Arguments, names: list[Any], apply_to_cells: Apply, name: Hashable = None
) -> Any:
    if unknown := [each for each in names if isinstance(each, str) and each not in array.dims]:
        raise PoolingError(f"axes names {unknown[0]!r}, but the input's dimensions are {array.dims}; use some of those")
    if names:
        given = given._replace(axes=[array.dims.index(each) if isinstance(each, str) else each for each in names])
    if isinstance(footprint := given.footprint, xarray.DataArray):
        dims = [array.dims[axis] for axis in parse_axes(given.axes, array.ndim)]
        given = given._replace(footprint=footprint.transpose(*dims) if {*dims} == {*footprint.dims} else footprint)
    if isinstance(mask := given.mask, xarray.DataArray):
        if set(mask.dims) - set(array.dims) or not all(
            array.indexes[dim].equals(index) for dim, index in mask.indexes.items() if dim in array.indexes
        ):
            raise PoolingError("mask has other dimensions or coordinates than the input; use mask.reindex_like(input)")
        cells: Any = mask.variable
        given = given._replace(mask=cells.set_dims({**array.sizes, **mask.sizes}).transpose(*array.dims).data)
    arrays.accept(np.empty(0, array.dtype))
    _check_packing(array.attrs, given.is_binary)
    variable, nodata = _with_one_marker(array.variable, given.nodata, name)
    if not given.is_binary and _is_marker(array.variable, number("cval", given.cval)):
        given = given._replace(cval=nodata)
    result = array.copy(deep=False, data=apply_to_cells(variable.data, operation, given._replace(nodata=nodata)))
    result.attrs, result.encoding = dict(variable.attrs), dict(variable.encoding)
    if has_new_values := given.is_binary or operation.minus is not None:
        stale = (*_VALUE_ATTRS, "scale_factor", "scales") if given.is_binary else _VALUE_ATTRS
        result.attrs = {key: value for key, value in result.attrs.items() if key not in stale}
    if has_new_values or result.dtype != array.dtype or "constant" in str(given.mode):
        result.encoding = {key: value for key, value in result.encoding.items() if key not in PACKING}
    return result


def _with_one_marker(variable: xarray.Variable, nodata: Any, name: Hashable) -> tuple[xarray.Variable, Any]:
    """A pooling with a window of one cell merges the markers by pooling's rules, and rewrites the attributes."""
    markers, given = [*stated_markers(variable)], parse_nodata(nodata)
    if (given or len(markers) > (variable.dtype.kind in "iu")) and variable.ndim and variable.size:
        each_cell = Request(parse_window(1, 1, 1, 0, 1, False), axes=(-1,), nodata=given)
        variable = pool_variable(variable, each_cell, name)[0]
        markers = [*stated_markers(variable)]
    return variable, nodata if given and given.value == given.value else markers[0].value if markers else math.nan


def _is_marker(variable: xarray.Variable, value: float) -> bool:
    """Whether the attributes mark this value as missing. A marker of 0 on floats is never used."""
    held = rounded(variable.dtype.name, value)
    return held in [marker.value for marker in stated_markers(variable)] and (held != 0 or variable.dtype.kind != "f")


def _check_packing(attrs: dict[Any, Any], is_binary: bool) -> None:
    scales, offsets = (np.ravel(attrs.get(many, attrs.get(one, 0))) for many, one in _SCALING)
    is_reordered = str(attrs.get("_Unsigned")).lower() in ("true", "false") or (scales < 0).any()
    if is_reordered or len({*scales}) > 1 or len({*offsets}) > 1 or (is_binary and offsets.any()):
        raise PoolingError(
            "input holds packed numbers, which do not compare as their values do; decode them first with "
            "xarray.decode_cf, or with mask_and_scale=True when the file is opened"
        )


_SCALING = ("scales", "scale_factor"), ("offsets", "add_offset")
