"""Xarray's objects: names become axes, and each variable is pooled and gets new coordinates."""

from collections.abc import Hashable
from typing import Any

import xarray

from .._core.arguments import axis_entries, parse_request
from .._core.errors import PoolingError, brief
from .._core.request import Request
from .coordinates import bounds_and_areas, in_even_chunks, labels_among_data, pooled_coordinates
from .grids import CHANNELS, EASTINGS, NORTHINGS, MapGrid, Resampled, XarrayObject, dims_named
from .variables import pool_variable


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


def _check_default_dims(array: xarray.DataArray, rank: int) -> None:
    """Refuse to pool the last dimensions by default if their names suggest that others are meant."""
    plane = [*dims_named(array, NORTHINGS)[:1], *dims_named(array, EASTINGS)[:1]]
    # Beside y and x, c is a microscope's channel, and not the third letter of a, b, c.
    last, channels = array.dims[-rank:], dims_named(array, CHANNELS | {"c"} if len(plane) == 2 else CHANNELS)
    is_off_map = len(plane) == 2 and not set(plane) <= set(last)
    if array.ndim > rank and (rank == 1 or is_off_map or set(channels) & set(last)):
        others = [dim for dim in array.dims if dim not in channels]
        likely = others[:1] if rank == 1 else sorted(others, key=plane.__contains__)[-rank:]
        names = tuple(dim for dim in array.dims if dim in likely) if len(likely) == rank else last
        example = names if rank > 1 else names[0]
        raise PoolingError(
            f"input has the dimensions {array.dims}, and the last may not be the ones to pool; name {rank} of them, "
            f"as in axes={example!r}, or name one to pass over with channel_axis="
        )


def _pool_array(array: xarray.DataArray, request: Request) -> Any:
    if request.axes is None and request.channel_axis is None:
        _check_default_dims(array, request.window.rank)
    variables = [in_even_chunks(each) for each in pool_variable(array.variable, request)]
    moved = _moved(array, request)
    grid = MapGrid.of(array, moved)
    coordinates = pooled_coordinates(array, moved, grid, variables)
    values, *indices = (xarray.DataArray(each, coordinates, name=array.name) for each in variables)
    values.attrs, values.encoding = grid.rewritten(values.attrs), variables[0].encoding
    return (values, *indices) if indices else values


def _pool_dataset(dataset: xarray.Dataset, request: Request) -> xarray.Dataset:
    if request.winners:
        raise PoolingError('return_indices=True cannot go with a Dataset; pool one variable, as in input["name"]')
    pooled = [list(dataset.sizes)[dim] for dim in request.dims(tuple(dataset.sizes.values()))]
    moved = _moved(dataset, request)
    labels = [name for name in labels_among_data(dataset) if set(pooled) & set(dataset[name].dims)]
    dataset = dataset.set_coords([*labels, *bounds_and_areas(dataset, moved)])
    grid, variables = MapGrid.of(dataset, moved), {}
    for name, array in dataset.data_vars.items():
        shared = [dim for dim in pooled if dim in array.dims]
        if 0 < len(shared) < len(pooled):
            raise PoolingError(
                f"the variable {name!r} has {tuple(shared)}, but not all of the pooled dimensions {tuple(pooled)}; "
                f"leave it out with input.drop_vars({name!r})"
            )
        variable = array.variable.copy(deep=False)
        if shared:
            variable = _pool_named(name, variable, request._replace(axes=array.get_axis_num(shared)))
        if shared or not array.dims:  # A grid mapping has none.
            variable.attrs = grid.rewritten(variable.attrs)
        variables[name] = in_even_chunks(variable)
    coordinates = pooled_coordinates(dataset, moved, grid, [*variables.values()])
    result = xarray.Dataset(variables, coordinates, grid.rewritten(dataset.attrs))
    return result.reset_coords([name for name in labels if name in coordinates])


def _moved(input: XarrayObject, request: Request) -> Resampled:
    """The windows along each dimension whose cells move."""
    _, dims, axes = request.fit(tuple(input.sizes.values()))
    return {list(input.sizes)[dim]: axis for dim, axis in zip(dims, axes, strict=True) if not axis.keeps_cells}


def _pool_named(name: Hashable, variable: xarray.Variable, request: Request) -> xarray.Variable:
    try:
        return pool_variable(variable, request, name)[0]
    except (TypeError, PoolingError) as error:
        advice = f"leave it out with input.drop_vars({name!r})"
        raise type(error)(f"in the variable {name!r}, {error}; or {advice}") from None
