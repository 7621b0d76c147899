"""An xarray object's map grid: which dimensions are y and x, and the attributes that georeference its cells."""

import json
import re
from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self, TypeAlias

import xarray

from .._core.geometry import AnyAxis
from .._core.georeferencing import pooled_geotransform

XarrayObject: TypeAlias = xarray.DataArray | xarray.Dataset
Resampled: TypeAlias = Mapping[Hashable, AnyAxis]

# What dimensions, or their `axis` or `standard_name` attributes, are called.
NORTHINGS = {"y", "lat", "latitude", "rlat", "grid_latitude", "south_north", "projection_y_coordinate"}
EASTINGS = {"x", "lon", "longitude", "rlon", "grid_longitude", "west_east", "projection_x_coordinate"}
CHANNELS = {"band", "bands", "channel", "channels", "colour", "color", "rgb", "rgba"}

# What GDAL, STAC, GeoZarr, stackstac, ACDD and WRF record of a grid and its values, beyond what `MapGrid` rewrites.
STALE = re.compile(
    r"rpcs?(_.*)?|(line|samp)_(off|scale|(num|den)_coeff)|statistics_.*|model_(tiepoint|pixel_scale|transformation)"
    r"|(proj|spatial):(transform|shape|bbox)|(geospatial_l.._)?resolution|affine|spec|gsd|cellsize|d[xy]|cell_measures",
    re.IGNORECASE,
)


def dims_named(input: XarrayObject, names: set[str]) -> list[Hashable]:
    def aliases(dim: Hashable) -> set[str]:
        attrs = input.coords.variables[dim].attrs if dim in input.coords else {}
        return {str(name).lower() for name in (dim, attrs.get("axis"), attrs.get("standard_name"))}

    return [dim for dim in input.sizes if names & aliases(dim)]


class MapGrid(NamedTuple):
    """The windows along a map's two dimensions, or None where its cells stay as they are."""

    rows: AnyAxis | None
    columns: AnyAxis | None

    @classmethod
    def of(cls, input: XarrayObject, moved: Resampled) -> Self:
        """Where neither dimension has a map's name, they are the last two that are not channels or time."""
        rows, columns = dims_named(input, NORTHINGS), dims_named(input, EASTINGS)
        arrays = input.data_vars.values() if isinstance(input, xarray.Dataset) else [input]
        others = dims_named(input, CHANNELS | {"t", "time"})
        dims = [dim for dim in max((array.dims for array in arrays), key=len, default=()) if dim not in others]
        if len(dims) > 1:
            rows = rows or [dim for dim in dims[-2:] if dim not in columns][:1]
            columns = columns or [dim for dim in dims[-2:] if dim not in rows][-1:]
        return cls(*(moved.get(found[0]) if found else None for found in (rows, columns)))

    @property
    def is_moved(self) -> bool:
        return self.rows is not None or self.columns is not None

    def rewritten(self, attrs: Mapping[Any, Any]) -> dict[Any, Any]:
        """The attributes for the pooled grid. One that describes the old grid and cannot be read is dropped."""
        rewriters = {"geotransform": self._gdal, "transform": self._affine, "res": self._res, "gcps": self._gcps}
        result = {}
        for key, value in attrs.items():
            is_word = isinstance(value, str) and value[:1].isalpha() and key == "transform"  # Such as "log10".
            if not self.is_moved or is_word or not (str(key).lower() in rewriters or STALE.fullmatch(str(key))):
                result[key] = value
            elif rewrite := rewriters.get(key.lower()):
                with suppress(ValueError, TypeError, KeyError):
                    result[key] = rewrite(value)
        return result

    def _gdal(self, value: Any) -> str:
        return " ".join(map(str, pooled_geotransform(_numbers(value, 6), *self)))

    def _affine(self, value: Any) -> Any:
        a, b, c, d, e, f, *last_row = _numbers(value, 6, 9)
        if a == 0 or e == 0:
            raise ValueError("it may be in GDAL's order")
        c, a, b, f, d, e = pooled_geotransform((c, a, b, f, d, e), *self)
        return type(value)(a, b, c, d, e, f) if hasattr(value, "to_gdal") else (a, b, c, d, e, f, *last_row)

    def _res(self, value: Any) -> Any:
        _, across, _, _, _, down = pooled_geotransform((0, 1, 0, 0, 0, 1), *self)
        sizes = _numbers(value, 1, 2)
        return sizes[0] * across if len(sizes) == 1 and across == down else (sizes[0] * across, sizes[-1] * down)

    def _gcps(self, value: Any) -> str:
        """rioxarray keeps control points as GeoJSON."""
        left, across, _, top, _, down = pooled_geotransform((0, 1, 0, 0, 0, 1), *self)
        points = json.loads(value)
        for place in (feature["properties"] for feature in points["features"]):
            place["row"], place["col"] = (place["row"] - top) / down, (place["col"] - left) / across
        return json.dumps(points)


def _numbers(value: Any, *counts: int) -> list[float]:
    if isinstance(value, str):
        value = re.findall(r"[^\s,()\[\]]+", value)
    numbers = [float(number) for number in (value if hasattr(value, "__iter__") else [value])]
    if len(numbers) not in counts:
        raise ValueError(f"it has {len(numbers)} numbers")
    return numbers
