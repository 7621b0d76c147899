"""Esri's ASCII grid: a header, and then the cells, with line breaks anywhere."""

import io
import math
import re
import sys
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..._arrays.slabs import Readable
from ..._core.errors import PoolingError
from .arrays import RawArray
from .metadata import COLUMNS, ROWS, UNIT_TRANSFORM, Georeferencing, Metadata
from .sidefiles import PROJECTION, needs_gdal
from .source import Input, Source
from .tables import read_numbers, text_of

USUAL_NODATA = -9999
BLOCK_CHARACTERS = 2**18

_HEADER = re.compile(r"(?i)^(?:\s*+(?:ncols|nrows|[xy]llcorner|[xy]llcenter|cellsize|d[xy]|nodata_value)[ \t]++\S++)*+")
# GRASS writes null or *, and programs for Windows -1.#INF or 1.#QNAN.
_NODATA_WORD = re.compile(r"(?i)(?<=nodata_value)[ \t]++([-+]?1\.#[a-z]++|(?!nan|inf)[a-z*]\S*+)")
_NOT_INT64 = re.compile(r"[^-+\N{MINUS SIGN}0-9\s\x1a]|[0-9]{19}")


def header_of(text: str) -> dict[str, str]:
    """The header's values as they are written. It is empty if the text is no grid."""
    words = "".join(_HEADER.findall(_NODATA_WORD.sub(" nan", text))).lower().split()
    fields = dict(zip(words[::2], words[1::2], strict=True))
    return fields if {"ncols", "nrows"} < fields.keys() else {}


def read_grid(input: Input, fields: dict[str, str], encoding: str) -> Source:
    """The cells are copied to a temporary file, from which they can be read a slab at a time."""
    header = {key: _number(key, value) for key, value in fields.items()}
    height, width, nodata = int(header["nrows"]), int(header["ncols"]), header.get("nodata_value", USUAL_NODATA)
    georef, metadata = _georeferencing(header, input.path), Metadata()
    text = input.cleanup.enter_context(io.TextIOWrapper(input.file, encoding, errors="replace"))
    has_floats = any(map(_NOT_INT64.search, _blocks(text)))
    dtype = np.dtype(np.float64 if has_floats else np.int64)
    file, lines_above, dialect = input.temporary_file(), 0, input.choices.dialect._replace(wants_floats=has_floats)
    cells: Readable = RawArray(file, (height, width), dtype)
    for block in _blocks(text):
        numbers = read_numbers(block, lines_above, dialect).astype(dtype)
        if input.choices.marks_missing and has_floats:
            _snap_to_nodata(numbers, float(nodata))
        file.write(numbers.data)
        lines_above += block.count("\n")
    if (found := file.tell() // dtype.itemsize) != height * width:
        advice = "save or copy it again, or correct nrows and ncols"
        raise PoolingError(f"the Esri grid's header promises {height}x{width} cells, but {found:,} follow; {advice}")
    if needs_gdal(input.path):
        from . import gdal

        dataset, metadata = gdal.opened(input, dtype)
        georef = georef if georef.crs else metadata.georef or georef
        cells = gdal.masked(cells, dataset, metadata._replace(nodata=None), input)
    return Source(cells, ROWS + COLUMNS, metadata._replace(nodata=input.usable_nodata(nodata, dtype), georef=georef))


def _blocks(text: IO[str]) -> Iterator[str]:
    """The cells in blocks of text, with blank lines in place of the header, and `nan` for a word for no data."""
    text.seek(0)
    word = _NODATA_WORD.search(text.read(1024))
    text.seek(0)
    while block := text.read(BLOCK_CHARACTERS) + text.readline(BLOCK_CHARACTERS):
        for _ in range(1024):  # The whole grid may stand on one line, and no cell must be cut in two.
            block += "" if block[-1].isspace() else text.read(1)
        block = _HEADER.sub(lambda header: "\n" * header[0].count("\n"), block, count=1)
        yield re.sub(rf"(?<!\S){re.escape(word[1])}0*(?!\S)", "nan", block) if word else block


def _number(key: str, value: str) -> float:
    try:
        number = float(value.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise PoolingError(f"the Esri grid's {key} is {value}, which is not a number") from None
    if key in ("nrows", "ncols") and not (number >= 1 and number.is_integer()):
        raise PoolingError("the Esri grid's nrows and ncols must be whole numbers above 0")
    return number


def _snap_to_nodata(cells: NDArray[Any], nodata: float) -> None:
    """A float32 such as -3.4028235e38 is often written with other digits in the header than in the cells."""
    with np.errstate(over="ignore"):
        if math.isfinite(rounded := np.float32(nodata)) and not (nodata.is_integer() and abs(nodata) <= 2**24):
            cells[cells.astype(np.float32) == rounded] = nodata


def _georeferencing(header: dict[str, float], path: Path | None) -> Georeferencing:
    def edge_and_step(axis: str) -> tuple[float, float]:
        step = header.get("cellsize") or header.get(f"d{axis}")
        if not step or header.keys().isdisjoint({f"{axis}llcorner", f"{axis}llcenter"}):
            advice = f"add it, or read the lines below as a table with --skip-rows {len(header)}"
            raise PoolingError(f"the Esri grid's header lacks {axis}llcorner or a cellsize; {advice}")
        return header[f"{axis}llcorner"] if f"{axis}llcorner" in header else header[f"{axis}llcenter"] - step / 2, step

    (left, across), (bottom, down) = edge_and_step("x"), edge_and_step("y")
    spellings = map(path.with_suffix, (PROJECTION, PROJECTION.upper())) if path else ()
    projection = next(filter(Path.is_file, spellings), None)
    crs = projection.read_bytes().decode(errors="surrogateescape") if projection else None
    return Georeferencing((left, across, 0.0, bottom + header["nrows"] * down, 0.0, -down), crs, is_crs_esri=True)


def is_north_up(georef: Georeferencing | None) -> bool:
    _, across, shear_x, _, shear_y, down = (georef and georef.transform) or UNIT_TRANSFORM
    return shear_x == shear_y == 0 and across > 0 > down


def projection_of(georef: Georeferencing | None, notes: list[str]) -> bytes:
    crs = georef.crs if georef and is_north_up(georef) else None
    if georef and crs and not georef.is_crs_esri:
        from .gdal import esri_wkt  # Only GDAL gives a CRS of another kind.

        if not (crs := esri_wkt(crs)):
            notes.append("a .prj file cannot hold its CRS; .tif can")
    return (crs or "").encode(errors="surrogateescape")


def write_grid(
    path: Path, cells: NDArray[Any], mask: NDArray[Any] | None, metadata: Metadata, notes: list[str]
) -> None:
    (height, width), georef = cells.shape, metadata.georef if is_north_up(metadata.georef) else None
    left, across, _, top, _, down = (georef and georef.transform) or (0, 1, 0, height, 0, -1)
    sizes = {"cellsize": across} if math.isclose(across, -down, rel_tol=1e-12) else {"dx": across, "dy": -down}
    if "dx" in sizes:
        notes.append("its cells are not square, so the header has dx and dy, which GDAL reads and ArcGIS does not")
    fields = {"ncols": width, "nrows": height, "xllcorner": left, "yllcorner": top + height * down} | sizes
    header = [f"{key} {value:.15g}\n" for key, value in fields.items()]
    cells, nodata = _filled(cells, mask, metadata.nodata)
    if nodata is not None:
        header.append(f"NODATA_value {np.array(nodata, cells.dtype).astype(str)}\n")
    if nodata != metadata.nodata:
        notes.append(f"its no-data value is {nodata}")
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(chain(header, text_of(cells, " ")))


def _filled(cells: NDArray[Any], mask: NDArray[Any] | None, nodata: float | None) -> tuple[NDArray[Any], float | None]:
    """As GDAL can read them back: within 32 bits, and with a number for missing cells that no other cell has."""
    is_missing = np.isnan(cells) | (cells == nodata if mask is None else mask)
    present, is_float = cells[~is_missing], cells.dtype.kind == "f"
    with np.errstate(over="ignore"):
        fits = np.isfinite(present.astype(np.float32)) if is_float else present.astype(np.int32) == present
    if not fits.all():
        raise PoolingError(f"GDAL reads a grid in 32 bits, too few for {present[~fits][0]}; save to .tif")
    if nodata is None or mask is not None or not abs(nodata) <= (sys.float_info.max if is_float else 2**31):
        markers = (1 - 10**digits for digits in count(4))
        is_needed = nodata is not None or is_missing.any() or USUAL_NODATA in present
        nodata = next(marker for marker in markers if marker not in present) if is_needed else None
    if not is_float or nodata is not None:
        cells = cells.astype(np.promote_types(cells.dtype, np.float32) if is_float else np.int32)
        cells[is_missing] = nodata or 0
    return cells, nodata
