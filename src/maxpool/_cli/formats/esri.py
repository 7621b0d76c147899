"""Esri's ASCII grid: a header, and then the cells, with line breaks anywhere."""

from __future__ import annotations

import math
import re
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.errors import PoolingError
from .drafts import Drafts
from .metadata import COLUMNS, ROWS, Georeferencing, Metadata
from .sidefiles import existing
from .source import Reading, Source, usable_nodata
from .tables import read_numbers, text_of

USUAL_NODATA = -9999

_KEY = "ncols|nrows|[xy]llcorner|[xy]llcenter|cellsize|d[xy]|nodata_value"
_FIELD = re.compile(rf"\s*+({_KEY})[ \t]++([-+]?(?:[0-9.,]++(?:e[-+]?[0-9]++)?|nan|inf))(?=\s|$)", re.IGNORECASE)


def is_grid(text: str) -> bool:
    return {"ncols", "nrows"} <= (header := _header(text)[0]).keys() and len(header) > 2


def read_grid(text: str, reading: Reading) -> Source:
    header, end = _header(text)
    sizes = header["nrows"], header["ncols"]
    if not all(size >= 1 and size.is_integer() for size in sizes):
        raise PoolingError("the Esri grid's nrows and ncols must be whole numbers above 0")
    height, width = map(int, sizes)
    cells = read_numbers("\n" * text.count("\n", 0, end) + text[end:], reading.choices.dialect, reading.notes)
    if cells.size != height * width:
        raise PoolingError(
            f"the Esri grid's header promises {height}x{width} cells, but {cells.size:,} follow; "
            "save or copy it again, or correct nrows and ncols"
        )
    nodata = usable_nodata(header.get("nodata_value"), cells.dtype, reading)
    if nodata is not None and reading.choices.marks_missing and cells.dtype.kind == "f":
        _respell(cells, nodata)
    metadata = Metadata(nodata, georeferencing=_georeferencing(header, reading.path))
    return Source(cells.reshape(height, width), ROWS + COLUMNS, metadata)


def _header(text: str) -> tuple[dict[str, float], int]:
    header, end = {}, 0
    while found := _FIELD.match(text, end):
        try:
            header[found[1].lower()], end = float(found[2].replace(",", ".")), found.end()
        except ValueError:
            raise PoolingError(f"the Esri grid's {found[1]} is {found[2]}, which is not a number") from None
    return header, end


def _respell(cells: NDArray[Any], nodata: float) -> None:
    """A float32 such as -3.4028235e38 is often written with other digits in the header than in the cells."""
    with np.errstate(over="ignore"):
        if math.isfinite(rounded := np.float32(nodata)) and not (nodata.is_integer() and abs(nodata) <= 2**24):
            cells[cells.astype(np.float32) == rounded] = nodata


def _georeferencing(header: dict[str, float], path: Path | None) -> Georeferencing:
    def edge_and_step(axis: str) -> tuple[float, float]:
        step = header.get("cellsize") or header.get(f"d{axis}")
        if not step or header.keys().isdisjoint({f"{axis}llcorner", f"{axis}llcenter"}):
            raise PoolingError(
                f"the Esri grid's header lacks {axis}llcorner or a cellsize; add it, "
                f"or read the lines below as a table with --skip-rows {len(header)}"
            )
        return header[f"{axis}llcorner"] if f"{axis}llcorner" in header else header[f"{axis}llcenter"] - step / 2, step

    (left, across), (bottom, down) = edge_and_step("x"), edge_and_step("y")
    projection = path and existing(path, ".prj")
    crs = projection.read_bytes().decode(errors="surrogateescape") if projection else None
    return Georeferencing((left, across, 0.0, bottom + header["nrows"] * down, 0.0, -down), crs, is_crs_esri=True)


def can_hold(place: Georeferencing | None) -> bool:
    """Only a grid with north at the top."""
    if not (place and place.transform):
        return False
    _, across, shear_x, _, shear_y, down = place.transform
    return shear_x == shear_y == 0 and across > 0 > down


def write_grid(name: str, drafts: Drafts, cells: NDArray[Any], metadata: Metadata, notes: list[str]) -> None:
    (height, width), place = cells.shape, metadata.georeferencing
    place = place if can_hold(place) else None
    left, across, _, top, _, down = (place and place.transform) or (0, 1, 0, height, 0, -1)
    sizes = {"cellsize": across} if math.isclose(across, -down, rel_tol=1e-12) else {"dx": across, "dy": -down}
    if "dx" in sizes:
        notes.append("its cells are not square, so the header has dx and dy, which GDAL reads and ArcGIS does not")
    fields = {"ncols": width, "nrows": height, "xllcorner": left, "yllcorner": top + height * down} | sizes
    header = [f"{key} {value:.15g}\n" for key, value in fields.items()]
    cells, nodata = _with_nodata(cells.astype(np.uint8) if cells.dtype == bool else cells, metadata.nodata, notes)
    if nodata is not None:
        header.append(f"NODATA_value {np.array(nodata, cells.dtype).astype(str)}\n")
    with drafts[name].open("w", encoding="ascii", newline="\n") as file:
        file.writelines(chain(header, text_of(cells, " ")))
    if projection := _projection(place, notes):
        drafts.side_files[str(Path(name).with_suffix(".prj"))] = projection.encode(errors="surrogateescape")
    elif old := existing(Path(name), ".prj"):
        notes.append(f"{old} is left as it was, though the input names no CRS")


def _with_nodata(cells: NDArray[Any], nodata: float | None, notes: list[str]) -> tuple[NDArray[Any], float | None]:
    """A grid has no mask, so masked cells need a value that no other cell has."""
    if not isinstance(cells, np.ma.MaskedArray):
        return cells, nodata
    cells = cells.astype(np.promote_types(cells.dtype, np.int16))
    if (cells == USUAL_NODATA).any():
        raise PoolingError(f"an Esri grid would mark masked cells as {USUAL_NODATA}, which others hold; save to .tif")
    notes.append(f"masked cells are marked with the no-data value {USUAL_NODATA}")
    return np.ma.filled(cells, USUAL_NODATA), USUAL_NODATA


def _projection(place: Georeferencing | None, notes: list[str]) -> str | None:
    if not (place and place.crs) or place.is_crs_esri:
        return place.crs if place else None
    from .gdal import esri_wkt  # Only GDAL gives a CRS of another kind.

    return esri_wkt(place.crs, notes)
