"""Pools one xarray variable by its real values. A marker is a stored number that an attribute declares missing."""

import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import xarray

from .._adapters import adapter_for
from .._core.errors import PoolingError
from .._core.nodata import NoData
from .._core.request import Request
from .intake import check_element

MARKERS = "_FillValue", "missing_value", "fill_value", "nodata", "nodatavals"
PACKING = "dtype", "scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned", "rasterio_dtype"
"""How values are stored in a file. Pooling only picks among them, so this still holds, unlike the chunks' sizes."""
NAN = NoData(math.nan)


def pool_variable(variable: xarray.Variable, request: Request, name: Hashable = None) -> list[xarray.Variable]:
    """The values, and the indices if they are wanted. A Dataset's variable has a `name`."""
    check_element(variable.dtype, "input.values" if name is None else f"input[{name!r}].values")
    stated, is_float = stated_markers(variable), NAN.held_by(variable.dtype.name) is not None
    zeros = [marker for marker in stated if is_float and marker.value == 0]
    if zeros and request.nodata is None:
        raise _ambiguous_zero(stated[zeros[0]], name)
    given = request.nodata and _held(request.nodata.value, variable)
    given = None if given == NAN else given
    trusted = [marker for marker in stated if marker not in zeros]
    markers = [marker for marker in dict.fromkeys([given, *trusted]) if marker and marker != NAN]
    request = request._replace(is_minimum=request.is_minimum != _is_descending(variable, request))

    values, *indices = _pool_cells(variable.data, _logical_dtype(variable), markers, request)
    if is_float and markers and not given:
        values = np.where(values == np.array(markers[0].value, values.dtype), np.array(math.nan, values.dtype), values)
    # A value of the caller's own may not fit the packed type.
    kept = ("grid_mapping", *(() if given else PACKING))
    attrs, encoding = variable.attrs, {key: variable.encoding[key] for key in kept if key in variable.encoding}
    unmarked = {key: value for key, value in attrs.items() if key not in MARKERS}
    if given and [*stated] != [given] and (stated or variable.encoding.keys() & MARKERS):
        attrs = unmarked | {"_FillValue": variable.dtype.type(given.value)}
    elif is_float and stated and not given:
        attrs, is_packed = unmarked, "_FillValue" in encoding and np.dtype(encoding.get("dtype")).kind in "iu"
        if trusted and not is_packed:
            encoding.pop("missing_value", None)
            encoding["_FillValue"] = variable.dtype.type(trusted[0].value)
    results = [xarray.Variable(variable.dims, values, attrs, encoding)]
    return results + [xarray.Variable(variable.dims, each) for each in indices]


def _pool_cells(cells: Any, dtype: np.dtype[Any], markers: Sequence[NoData], request: Request) -> list[Any]:
    """The cells are compared as `dtype`. A window with none but marked cells gives the first marker, or NaN."""
    stored = cells.dtype
    marks = np.array([marker.value for marker in markers], stored).view(dtype)
    cells = cells if dtype == stored else cells.view(dtype)
    if len(marks) > 1:  # Kernels know one such value.
        cells = np.where(np.isin(cells, marks[1:]), marks[0], cells)
    nodata = NoData(marks[0].item()) if markers else NAN
    pooled = adapter_for(cells).pool(cells, request._replace(nodata=nodata), None)
    values, *indices = pooled if request.winners else [pooled]
    return [values if dtype == stored else values.view(stored.newbyteorder("=")), *indices]


def _logical_dtype(variable: xarray.Variable) -> np.dtype[Any]:
    """netCDF-3 has no unsigned integers, and stores them as signed ones with `_Unsigned`."""
    dtype: np.dtype[Any] = variable.dtype
    kind = {"true": "u", "false": "i"}.get(str(variable.attrs.get("_Unsigned")).lower())
    return np.dtype(dtype.str.replace(dtype.kind, kind)) if kind and dtype.kind in "iu" else dtype


def _held(value: float, variable: xarray.Variable) -> NoData | None:
    """A marker as the cells store it. With `_Unsigned`, it may be given with either sign."""
    if (logical := _logical_dtype(variable)) != variable.dtype:
        with suppress(PoolingError):
            if marker := NoData(value).held_by(logical.name):
                return NoData(np.array(marker.value, logical).view(variable.dtype).item())
    return NoData(value).held_by(variable.dtype.name)


def stated_markers(variable: xarray.Variable) -> dict[NoData, str]:
    """Each marker, and its attribute. A bool has no spare value, so its markers can only be left over."""
    markers: dict[NoData, str] = {}
    for attribute in () if variable.dtype == bool else MARKERS:
        for value in np.ravel(variable.attrs.get(attribute, ())).tolist():
            # A marker is ignored unless it is a number that the type can hold.
            with suppress(TypeError, ValueError):
                if marker := _held(value if isinstance(value, int) else float(value), variable):
                    markers.setdefault(marker, attribute)
    return markers


def _ambiguous_zero(attribute: str, name: Hashable) -> PoolingError:
    cause = f"the attribute {attribute!r} marks 0 as missing, but on floats it is often left over from arithmetic"
    if name is None:
        return PoolingError(f"{cause}; pass nodata=0 if zeros are missing, or nodata=np.nan if they are values")
    variable = f"input[{name!r}]"
    return PoolingError(
        f"{cause}; if zeros are missing, mask them with `{variable} = {variable}.where({variable} != 0)`, and in "
        f"either case remove it with `del {variable}.attrs[{attribute!r}]`"
    )


def _is_descending(variable: xarray.Variable, request: Request) -> bool:
    """Whether larger stored numbers stand for smaller values. rioxarray lists `scales` where the bands' differ."""
    attrs = variable.attrs
    scales = np.ravel(attrs.get("scales", attrs.get("scale_factor", 1)))
    signs = set((scales < 0).tolist()) if scales.dtype.kind in "iuf" else set()
    is_across_bands = "band" in [variable.dims[dim] for dim in request.dims(variable.shape)]
    differ = any(len(set(np.ravel(attrs.get(key, ())).tolist())) > 1 for key in ("scales", "offsets"))
    if len(signs) > 1 or (is_across_bands and differ):
        raise PoolingError(
            "the bands differ in their 'scales' or 'offsets', so their stored numbers cannot be compared alike; "
            "decode them first, with mask_and_scale=True in rioxarray.open_rasterio"
        )
    return True in signs
