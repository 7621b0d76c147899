"""What becomes of an xarray object's labels: a window stands at its centre, and else is named by its first cell."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import xarray
from numpy.typing import NDArray

from .._core.geometry import AnyAxis
from .._core.georeferencing import pooled_geotransform

Labelled: TypeAlias = xarray.DataArray | xarray.Dataset
Pooled: TypeAlias = Mapping[Hashable, AnyAxis]

# What a map's two dimensions, or their `axis` or `standard_name` attributes, are called.
NORTHINGS = {"y", "lat", "latitude", "projection_y_coordinate"}
EASTINGS = {"x", "lon", "longitude", "projection_x_coordinate"}
FINER_UNITS = {"s": "ms", "ms": "us"}
"""For half a step. Nanoseconds would not reach beyond the year 2262."""


def pooled_coordinates(input: Labelled, pooled: Pooled, results: Sequence[xarray.Variable]) -> xarray.Coordinates:
    moved = {dim: axis for dim, axis in pooled.items() if not axis.keeps_cells}
    bounds = bounds_of(input, pooled)
    before = input.coords.to_dataset().drop_vars(bounds, errors="ignore")
    after = before.isel({dim: _first_cells(axis) for dim, axis in moved.items()}, missing_dims="ignore").copy()
    for name, variable in before.variables.items():
        dims = [dim for dim in variable.dims if dim in moved]
        is_level = name in before.xindexes and len(before.xindexes.get_all_coords(name)) > 1
        if dims and _is_measure(variable) and not is_level:
            cells = variable.to_index() if hasattr(variable.dtype, "tz") else variable.data
            for dim in dims:
                cells = _at_centres(cells, variable.get_axis_num(dim), moved[dim])
            after = after.assign_coords({name: (variable.dims, cells, variable.attrs)})
        elif "GeoTransform" in variable.attrs:
            after = after.assign_coords({name: with_pooled_geotransform(variable, input, pooled)})
        elif dims:
            after.variables[name].encoding = {}
        if dims or _bounds_name(variable) in bounds:
            for notes in (after.variables[name].attrs, after.variables[name].encoding):
                notes.pop("bounds", None)
    lazy = {name: in_even_chunks(each, results) for name, each in after.variables.items() if each.chunks}
    return after.assign_coords(lazy).coords


def bounds_of(input: Labelled, pooled: Pooled) -> set[Hashable]:
    """The names of the variables that hold the edges of cells along a pooled dimension."""
    names = {_bounds_name(each) for each in input.coords.variables.values() if pooled.keys() & set(each.dims)}
    return {name for name in names if isinstance(input, xarray.Dataset) and name in input.variables}


def with_pooled_geotransform(variable: xarray.Variable, input: Labelled, pooled: Pooled) -> xarray.Variable:
    if "GeoTransform" not in variable.attrs:
        return variable
    transform = [float(number) for number in variable.attrs["GeoTransform"].split()]
    rows, columns = (pooled.get(_map_dim(input, names, last)) for names, last in ((NORTHINGS, -2), (EASTINGS, -1)))
    moved = variable.copy(deep=False)
    moved.attrs = variable.attrs | {"GeoTransform": " ".join(map(str, pooled_geotransform(transform, rows, columns)))}
    return moved


def in_even_chunks(variable: xarray.Variable, models: Sequence[xarray.Variable] = ()) -> xarray.Variable:
    """Zarr needs those. They are the models' where those have any, as xarray wants all chunked alike."""
    if not variable.chunks:
        return variable
    sizes = {dim: max(*chunks, 1) for each in (variable, *models) for dim, chunks in each.chunksizes.items()}
    return variable.chunk({dim: sizes[dim] for dim in variable.dims})


def _map_dim(input: Labelled, names: set[str], last: int) -> Hashable:
    """The dimension that goes by one of these names, and else that of a raster's last two."""
    for dim in input.sizes:
        notes = input[dim].attrs
        if names & {str(name).lower() for name in (dim, notes.get("axis"), notes.get("standard_name"))}:
            return dim
    arrays = input.data_vars.values() if isinstance(input, xarray.Dataset) else [input]
    dims = max((array.dims for array in arrays), key=len)
    return dims[last] if len(dims) > 1 else None


def _bounds_name(variable: xarray.Variable) -> Hashable:
    name: Hashable = variable.attrs.get("bounds", variable.encoding.get("bounds"))
    return name


def _is_measure(variable: xarray.Variable) -> bool:
    """Whether it holds numbers or times. Those of other calendars are Python objects."""
    if variable.dtype == object:
        return variable.size > 0 and hasattr(variable[(0,) * variable.ndim].values.item(), "timetuple")
    return variable.dtype.kind in "iufmM"


def _first_cells(axis: AnyAxis) -> NDArray[np.int64]:
    starts: Any = axis.start(np.arange(axis.size))  # type: ignore[arg-type]
    return np.minimum(np.where(starts < 0, starts % axis.dilation, starts), axis.length - 1)  # type: ignore[no-any-return]


def _at_centres(cells: Any, dim: int, axis: AnyAxis) -> Any:
    """Between two cells it is their mean, and beyond the ends the nearest step goes on."""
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
        moved = start.astype(float) + (high.astype(float) - low.astype(float)) * half_steps / 2
        return moved.astype(cells.dtype) if cells.dtype.kind == "f" else moved
    twice = (high - low) * half_steps
    if twice.dtype.kind == "m" and (half_steps % 2).any():
        unit, _ = np.datetime_data(twice.dtype)
        twice = twice.astype(f"timedelta64[{FINER_UNITS.get(unit, unit)}]")
    return start + twice // 2
