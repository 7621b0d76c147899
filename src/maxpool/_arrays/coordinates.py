"""Pooled coordinates: numbers and times are interpolated at each window's centre, and others are its first cell's."""

import math
import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.indexes import PandasIndex, PandasMultiIndex

from .._core.geometry import AnyAxis
from .grids import STALE, MapGrid, Resampled, XarrayObject

FINER_UNITS = {"s": "ms", "ms": "us"}
"""For half a step. Nanoseconds would not reach beyond the year 2262."""
_BOUNDS = "bounds", "climatology"
_OF_OLD_CELLS = *_BOUNDS, "actual_range", "res", "resolution", "step"
_ENCODED = {"_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned"}


def pooled_coordinates(
    input: XarrayObject, moved: Resampled, grid: MapGrid, results: Sequence[xarray.Variable]
) -> xarray.Coordinates:
    """`moved` has the windows along the dimensions whose cells do not keep their places."""
    before = input.coords.to_dataset()
    # stackstac keeps each item's STAC fields as coordinates.
    stale = [name for name in before.coords if grid.is_moved and ":" in str(name) and STALE.fullmatch(str(name))]
    before = before.drop_vars([*bounds_and_areas(input, moved), *stale], errors="ignore")
    indexes = {name: index for name, index in before.xindexes.items() if moved.keys() & before.variables[name].dims}
    # An index that is not pandas' is built on the old grid. It goes, and its coordinates stay.
    custom = [index for index in indexes.values() if not isinstance(index, PandasIndex)]
    unindexed = [name for name, index in before.xindexes.items() if index in custom]
    before = before.drop_indexes(unindexed)
    after = before.isel({dim: _first_cells(axis) for dim, axis in moved.items()}, missing_dims="ignore").copy()
    for name, variable in before.variables.items():
        dims = [dim for dim in variable.dims if dim in moved]
        if dims and _is_interpolable(variable) and not isinstance(indexes.get(name), PandasMultiIndex):
            variable = _decoded(variable)
            cells = variable.to_index() if hasattr(variable.dtype, "tz") else variable.data
            for dim in dims:
                cells = _at_centres(cells, variable.get_axis_num(dim), moved[dim], variable.attrs)
            after = after.assign_coords({name: (variable.dims, cells, variable.attrs)})
        elif name in unindexed:
            after = after.assign_coords({name: after.variables[name]})
        pooled = after.variables[name]
        pooled.attrs = grid.rewritten(pooled.attrs) if dims or not variable.dims else pooled.attrs
        if dims:
            pooled.attrs = {key: value for key, value in pooled.attrs.items() if key not in _OF_OLD_CELLS}
            pooled.encoding = {}
    lazy = {name: in_even_chunks(each, results) for name, each in after.variables.items() if each.chunks}
    return after.assign_coords(lazy).coords


def labels_among_data(dataset: xarray.Dataset) -> list[Hashable]:
    """The data variables that are really coordinates: latitudes, longitudes, bounds, and what `coordinates` names."""
    named = {word for each in dataset.variables.values() for word in _words(each, "coordinates", *_BOUNDS)}
    named |= {f"{name}_{suffix}" for name in dataset.variables for suffix in ("bnds", "bounds")}
    return [name for name, each in dataset.data_vars.items() if name in named or _geographic_kind(each.attrs)]


def bounds_and_areas(input: XarrayObject, moved: Resampled) -> set[Hashable]:
    """The names of the variables that hold the edges or the areas of cells which have moved."""
    variables = {**input.variables} if isinstance(input, xarray.Dataset) else {**input.coords.variables, None: input}
    names: set[Hashable] = set()
    for name, variable in variables.items():
        names |= {*_words(variable, "cell_measures", *_BOUNDS), f"{name}_bnds", f"{name}_bounds"}
    return {name for name in names & variables.keys() if moved.keys() & variables[name].dims}


def in_even_chunks(variable: xarray.Variable, others: Sequence[xarray.Variable] = ()) -> xarray.Variable:
    """Zarr needs even chunks. Their sizes come from `others` where possible, as xarray wants all chunked alike."""
    if not variable.chunks:
        return variable
    sizes = {dim: max(*chunks, 1) for each in (variable, *others) for dim, chunks in each.chunksizes.items()}
    return variable.chunk({dim: sizes[dim] for dim in variable.dims})


def _words(variable: Any, *keys: str) -> list[str]:
    """The names in these attributes, which xarray moves to the encoding when it acts on them."""
    return " ".join(str(variable.attrs.get(key, variable.encoding.get(key, ""))) for key in keys).split()


def _geographic_kind(attrs: dict[Any, Any]) -> str | None:
    """Whether the CF conventions make this a longitude or a latitude."""
    units, name = str(attrs.get("units")), str(attrs.get("standard_name")).removeprefix("grid_")
    for kind, direction in (("longitude", "E|east"), ("latitude", "N|north")):
        # A bearing is often in "degrees_north" too.
        if name == kind or (re.fullmatch(f"(?i)degrees?[_ ]?({direction})", units) and "direction" not in name):
            return kind
    return None


def _decoded(variable: xarray.Variable) -> xarray.Variable:
    """The variable with NaN for its `_FillValue`, which must not be averaged with a real coordinate."""
    if _ENCODED.isdisjoint(variable.attrs) or variable.dtype.kind not in "iuf":
        return variable
    dataset = xarray.Dataset({"own": variable.to_base_variable()})
    return xarray.decode_cf(dataset, decode_times=False, decode_timedelta=False, decode_coords=False).variables["own"]


def _is_interpolable(variable: xarray.Variable) -> bool:
    """Whether it holds numbers or times. Those of other calendars are Python objects."""
    if variable.dtype == object:
        return variable.size > 0 and hasattr(variable[(0,) * variable.ndim].values.item(), "timetuple")
    return variable.dtype.kind in "iufmM"


def _first_cells(axis: AnyAxis) -> NDArray[np.int64]:
    starts: Any = axis.start(np.arange(axis.size))  # type: ignore[arg-type]
    return np.minimum(np.where(starts < 0, starts % axis.dilation, starts), axis.length - 1)  # type: ignore[no-any-return]


def _at_centres(cells: Any, dim: int, axis: AnyAxis, attrs: dict[Any, Any]) -> Any:
    """Between two cells it is their mean, and beyond the ends it is extrapolated."""
    centres: Any = axis.centre(np.arange(axis.size))  # type: ignore[arg-type]
    nearest = np.clip(centres, 0, axis.length - 1).astype(np.intp)
    half_steps = (2 * (centres - nearest)).astype(np.intp)
    # A centre that lies on a cell takes no step, so that a NaN next to it does no harm.
    low = np.where(half_steps, np.minimum(nearest, max(axis.length - 2, 0)), nearest)
    high = np.minimum(low + (half_steps != 0), axis.length - 1)
    half_steps = half_steps.reshape([-1] + [1] * (cells.ndim - 1 - dim))
    is_number = cells.dtype.kind in "iuf"
    start, low, high = (cells[(*[slice(None)] * dim, places)] for places in (nearest, low, high))
    if is_number:
        moved = _interpolated(start.astype(float), low.astype(float), high.astype(float), half_steps / 2, attrs)
        return moved.astype(cells.dtype) if cells.dtype.kind == "f" else moved
    twice = (high - low) * half_steps
    if twice.dtype.kind == "m" and (half_steps % 2).any():
        unit, _ = np.datetime_data(twice.dtype)
        twice = twice.astype(f"timedelta64[{FINER_UNITS.get(unit, unit)}]")
    return start + twice // 2


def _interpolated(start: Any, low: Any, high: Any, steps: Any, attrs: dict[Any, Any]) -> Any:
    """`start`, moved by steps from `low` to `high`. Longitudes go the short way round, and latitudes end at a pole."""
    kind, turn = _geographic_kind(attrs), 2 * math.pi if str(attrs.get("units")).startswith("rad") else 360
    moved = start + (high - low) * steps
    if kind == "latitude":
        return np.clip(moved, -turn / 4, turn / 4)
    if kind == "longitude":
        around = moved - np.round((high - low) / turn) * turn * steps
        # The result follows its neighbours' convention: from -180 to 180, or from 0 to 360.
        around = np.where(np.minimum(low, high) < 0, turn / 2 - (turn / 2 - around) % turn, around % turn)
        return np.where(abs(high - low) > turn / 2, around, moved)
    return moved
