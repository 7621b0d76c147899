"""Xarray's objects: names become axes and attributes say what is missing, and the array inside goes to its adapter."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import xarray

from .._adapters import adapter_for
from .._core.arguments import axis_entries, parse_request
from .._core.errors import PoolingError, brief
from .._core.nodata import NoData
from .._core.request import Request
from .coordinates import bounds_of, in_even_chunks, pooled_coordinates, with_pooled_geotransform
from .intake import check_element

MARKERS = "_FillValue", "missing_value", "fill_value", "nodata"
PACKING = "dtype", "scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned", "rasterio_dtype"
"""How values are stored in a file. Pooling only picks among them, so this still holds, unlike the chunks' sizes."""


def pool(
    input: Any, out: Any, rank: int, sizes: Any, return_indices: Any, channel_axis: Any, axes: Any, *options: Any
) -> Any:
    """The arguments after `out` are those of `parse_request`."""
    if out is not None:
        raise PoolingError("out= cannot go with an xarray object, whose result has labels of its own; leave it out")
    dims = tuple(input.sizes)
    if isinstance(input, xarray.Dataset) and not all(name in dims for name in axis_entries(axes)):
        raise PoolingError(f"for a Dataset, axes= must name {rank} of its dimensions {dims}, not {brief(axes)}")
    if axes is not None:
        axes = [_position(entry, dims, "axes") for entry in axis_entries(axes)]
    request = parse_request(rank, sizes, return_indices, _position(channel_axis, dims, "channel_axis"), axes, *options)
    return _pool_dataset(input, request) if isinstance(input, xarray.Dataset) else _pool_array(input, request)


def _position(axis: Any, dims: tuple[Hashable, ...], argument: str) -> Any:
    if not isinstance(axis, str):
        return axis
    if axis not in dims:
        raise PoolingError(f"{argument} names {brief(axis)}, but the input's dimensions are {dims}; use one of those")
    return dims.index(axis)


def _pool_array(array: xarray.DataArray, request: Request) -> Any:
    variables = _pool_variable(array.variable, request)
    _, dims, axes = request.fit(array.shape)
    pooled = {array.dims[dim]: axis for dim, axis in zip(dims, axes, strict=True)}
    coordinates = pooled_coordinates(array, pooled, variables)
    values, *indices = (xarray.DataArray(each, coordinates, name=array.name) for each in variables)
    values.encoding = variables[0].encoding
    return (values, *indices) if indices else values


def _pool_dataset(dataset: xarray.Dataset, request: Request) -> xarray.Dataset:
    if request.winners:
        raise PoolingError('return_indices=True cannot go with a Dataset; pool one variable, as in input["name"]')
    _, dims, axes = request.fit(tuple(dataset.sizes.values()))
    pooled = {list(dataset.sizes)[dim]: axis for dim, axis in zip(dims, axes, strict=True)}
    bounds, variables = bounds_of(dataset, pooled), {}
    for name, array in dataset.data_vars.items():
        shared = [dim for dim in pooled if dim in array.dims]
        if not shared:
            variables[name] = in_even_chunks(with_pooled_geotransform(array.variable, dataset, pooled))
        elif name in bounds:
            continue
        elif len(shared) < len(pooled):
            raise PoolingError(
                f"the variable {name!r} has {tuple(shared)}, but not all of the pooled dimensions {tuple(pooled)}; "
                f"leave it out with input.drop_vars({name!r})"
            )
        else:
            variables[name] = _pool_named(name, array.variable, request._replace(axes=array.get_axis_num(shared)))
    return xarray.Dataset(variables, pooled_coordinates(dataset, pooled, [*variables.values()]), dataset.attrs)


def _pool_named(name: Hashable, variable: xarray.Variable, request: Request) -> xarray.Variable:
    try:
        return _pool_variable(variable, request, f"input[{name!r}]")[0]
    except (TypeError, PoolingError) as error:
        raise type(error)(
            f"in the variable {name!r}, {error}; or leave it out with input.drop_vars({name!r})"
        ) from None


def _pool_variable(variable: xarray.Variable, request: Request, name: str = "input") -> list[xarray.Variable]:
    """The values, and the indices if they are wanted."""
    cells, dtype = variable.data, variable.dtype
    check_element(dtype, f"{name}.values")
    given = request.for_element(dtype.name).nodata
    markers = [*dict.fromkeys(filter(None, [given, *_markers(variable)]))] or [NoData(math.nan)]
    if others := [marker.value for marker in markers[1:] if not math.isnan(marker.value)]:
        # Kernels know one such value.
        cells = np.where(np.isin(cells, np.array(others, dtype)), np.array(markers[0].value, dtype), cells)
    pooled = adapter_for(cells).pool(cells, request._replace(nodata=markers[0]), None)
    values, *indices = pooled if request.winners else [pooled]
    # A value of the caller's own may not fit the packed type.
    kept: Sequence[str] = ("grid_mapping", *(() if given and not math.isnan(given.value) else PACKING))
    encoding = {key: variable.encoding[key] for key in kept if key in variable.encoding}
    return [
        in_even_chunks(xarray.Variable(variable.dims, values, variable.attrs, encoding)),
        *(in_even_chunks(xarray.Variable(variable.dims, each)) for each in indices),
    ]


def _markers(variable: xarray.Variable) -> Iterator[NoData | None]:
    for attribute in MARKERS:
        for value in np.ravel(variable.attrs.get(attribute, ())).tolist():
            # What is no number, or none that the type can hold, marks no cell.
            with suppress(TypeError, ValueError):
                yield NoData(value if isinstance(value, int) else float(value)).held_by(variable.dtype.name)
