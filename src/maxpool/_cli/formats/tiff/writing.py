"""Saves a result of any size as a TIFF, a page or a row of tiles at a time, in the style of the input."""

import io
import math
import re
import sys
from collections.abc import Iterator
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, DATATYPE, RESUNIT, TiffFile, TiffWriter

from ...._arrays.slabs import Readable
from ...._core.geometry import ceil_div
from ...._cpu import get_num_threads
from ...console import progress
from ..arrays import LazyArray, transposed
from ..metadata import BANDS, COLOURS, COLUMNS, PAGE_AXES, ROWS, Metadata
from ..result import Result, narrowed

GDAL_METADATA, GDAL_NODATA = 42112, 42113
GEOREFERENCING = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
"""The tags for pixel scale, tie points, transformation, the three tables of GeoKeys, and RPCs."""
TILE = 256
MOST_UNTILED_CELLS = 2**24
"""A page of strips is compressed in one piece, so a larger one gets tiles."""
MOST_CLASSIC_BYTES = 2**31
"""Offsets have 32 bits, and noise can grow when it is compressed."""
BUFFER_BYTES = 2**24

_VIEWERS_TYPES = {"YX": ("uint8", "uint16", "int32", "float32", "int8", "int16", "bool"), "YXS": ("uint8",)}
_IMAGEJ_TYPES = ("uint8", "uint16", "int16", "float32")
_LOSSLESS = (COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ZSTD, COMPRESSION.LZMA)
_NOT_IN_OME = ("int64", "uint64", "float16")
_SHARED_MASK = {"subfiletype": 4, "photometric": "mask"}
# tifffile makes only a single plane a mask, so the tag is set by hand.
_BAND_MASKS = {"extratags": [(254, DATATYPE.LONG, 1, 4, True)], "photometric": "minisblack", "planarconfig": "separate"}

Tag = tuple[int, int, int, Any, bool]


def write_tiff(path: Path, cells: Readable, mask: Readable | None, result: Result, notes: list[str]) -> None:
    """`cells` and `mask` have the result's `image_axes`."""
    axes, metadata, info, page = result.image_axes, result.metadata, result.metadata.tiff, result.metadata.tiff.page
    # Few viewers show an array's int64 or float64, so a picture takes a usual type if one holds it exactly.
    usual = () if page else _VIEWERS_TYPES.get(axes, ())
    nodata = np.array([] if metadata.nodata is None else [metadata.nodata], cells.dtype)
    dtype = np.dtype(narrowed(cells.dtype.name, usual, lambda: chain([nodata], _pieces(cells, 0, TILE)), notes))
    flavour = _flavour(result)
    if flavour != info.flavour:
        notes.append(f"the {info.flavour} format cannot hold {dtype} cells with the axes {axes}, so it is plain TIFF")
    options = _colour_options(result, dtype, flavour, notes) | _description(metadata, axes, flavour)

    # ImageJ reads neither tiles nor BigTIFF. A large stack of its own is uncompressed, under one page's tags.
    is_imagej, is_large = flavour == "imagej", math.prod(cells.shape) * dtype.itemsize > MOST_CLASSIC_BYTES
    is_tiled = (page and page.is_tiled) or math.prod(cells.shape[_stack_rank(axes) :]) > MOST_UNTILED_CELLS
    options |= {"truncate": is_imagej and is_large, "tile": _tile(cells, axes) if is_tiled and not is_imagej else None}
    options |= {"extratags": gdal_tags(result)[0], "iccprofile": metadata.colour_profile}
    if page and page.compression != COMPRESSION.NONE and not options["truncate"]:
        options["compression"] = page.compression if page.compression in _LOSSLESS else COMPRESSION.ADOBE_DEFLATE
        options["predictor"] = page.predictor != 1 and (dtype.kind == "f" or (dtype.kind != "b" and dtype.itemsize < 8))
    is_big = not is_imagej and (is_large or bool(page and page.parent.is_bigtiff))
    with path.open("wb") as file, TiffWriter(file, bigtiff=is_big, imagej=is_imagej, ome=flavour == "ome") as tiff:
        _write_series(tiff, cells, axes, dtype, options)
        if mask is not None:
            letters = axes.strip(ROWS + COLUMNS)[:1] * (metadata.mask == "per band") + ROWS + COLUMNS
            planes = transposed(mask, [axes.index(letter) for letter in letters])
            valid = LazyArray(planes.shape, planes.dtype, planes.strides, lambda box: ~planes[box])
            options = {"tile": _tile(mask, axes), "compression": "zlib", "metadata": None}
            _write_series(tiff, valid, letters, valid.dtype, options | (_BAND_MASKS if letters[2:] else _SHARED_MASK))


def _tile(cells: Readable, axes: str) -> tuple[int, ...]:
    """Sides of up to `TILE`, and multiples of 16, that leave little of the last tiles empty."""
    sides = (cells.shape[axes.index(letter)] for letter in (ROWS, COLUMNS))
    return tuple(16 * ceil_div(side, 16 * ceil_div(side, TILE)) for side in sides)


def _write_series(tiff: Any, cells: Readable, axes: str, dtype: np.dtype[Any], options: dict[str, Any]) -> None:
    is_raw = not (options["tile"] or "compression" in options or dtype.kind == "b")
    # tifffile takes tiles, raw bytes in any portions, or whole pages.
    sizes = options["tile"] or ((TILE,) if is_raw else ())
    pieces = _pieces(cells, axes.index(ROWS) if sizes else _stack_rank(axes), *sizes)
    options |= {"maxworkers": get_num_threads(), "buffersize": BUFFER_BYTES}
    with progress("Saving", math.prod(cells.shape)) as advance:

        def data() -> Iterator[Any]:
            for piece in pieces:
                advance(piece.size)
                stored = piece.astype(dtype, copy=False)
                # Given a raw array, tifffile would let NumPy write it, which does not tell why a write failed.
                yield stored.tobytes() if is_raw else stored

        tiff.write(data(), shape=cells.shape, dtype=dtype, **options)


def _stack_rank(axes: str) -> int:
    return sum(letter not in PAGE_AXES for letter in axes)


def _pieces(cells: Readable, rank: int, height: int = sys.maxsize, width: int = sys.maxsize) -> Iterator[NDArray[Any]]:
    """For each index of the first `rank` axes, pieces of this size along the next two."""
    for *position, top in product(*map(range, cells.shape[:rank]), range(0, cells.shape[rank], height)):
        box = *(slice(at, at + 1) for at in position), slice(top, top + height), *map(slice, cells.shape[rank + 1 :])
        strip = cells[box][(0,) * rank]
        yield from (strip[:, left : left + width] for left in range(0, strip.shape[1], width))


def _flavour(result: Result) -> str | None:
    """The input's, if it can describe the result."""
    flavour, axes, dtype = result.metadata.tiff.flavour, result.image_axes, result.dtype.name
    is_rgb = dtype == "uint8" and result.band_count in (3, 4)
    pattern = "T?Z?C?YX" + "S?" * is_rgb if flavour == "imagej" else "[TZCAPRHE]*B?YXS?"
    has_type = dtype in _IMAGEJ_TYPES if flavour == "imagej" else dtype not in _NOT_IN_OME
    return flavour if has_type and re.fullmatch(pattern, axes) and len(set(axes)) == len(axes) else None


def _colour_options(result: Result, dtype: np.dtype[Any], flavour: str | None, notes: list[str]) -> dict[str, Any]:
    axes, metadata, info = result.image_axes, result.metadata, result.metadata.tiff
    count, grey = result.band_count if COLOURS in axes else 1, "miniswhite" if info.is_zero_white else "minisblack"
    options: dict[str, Any] = {"photometric": "rgb" if count > 2 else grey}
    if COLOURS in axes or BANDS in axes:
        options["planarconfig"] = "contig" if COLOURS in axes else "separate"
    if count in (2, 4):
        options["extrasamples"] = ["assocalpha" if info.is_premultiplied else "unassalpha"]
    elif BANDS in axes and metadata.mask == "alpha":
        options["extrasamples"] = [*["unspecified"] * (len(metadata.bands) - 2), "unassalpha"]
    if metadata.palette is not None and flavour == "imagej":
        # With a colour map tifffile would leave out the display mode, and each channel's own table says the same.
        has_table = len(metadata.palette) == 256 and "LUTs" not in info.fields
        options["colormap"] = metadata.palette[:, :3].T if has_table else None
    elif metadata.palette is not None and "planarconfig" not in options and dtype.name in ("uint8", "uint16"):
        colours = np.pad(metadata.palette[:, :3], ((0, 256**dtype.itemsize - len(metadata.palette)), (0, 0)))
        options |= {"photometric": "palette", "colormap": colours.T}
    elif metadata.palette is not None:
        notes.append("a TIFF with several samples cannot hold the palette of these classes")
    return options


def _description(metadata: Metadata, axes: str, flavour: str | None) -> dict[str, Any]:
    fields = {name: value for name, value in metadata.tiff.fields.items() if name != "LUTs" or flavour == "imagej"}
    for name, value in fields.items():
        if flavour == "imagej" and isinstance(value, str):
            fields[name] = re.sub(r"[^ -~]", lambda character: f"\\u{ord(character[0]):04X}", value)
    is_described = flavour or ((fields or _stack_rank(axes)) and not metadata.mask)
    options: dict[str, Any] = {"metadata": fields | {"axes": axes.replace(BANDS, COLOURS)} if is_described else None}
    if resolution := metadata.tiff.resolution:
        unit = metadata.tiff.page.resolutionunit
        options |= {"resolution": resolution, "resolutionunit": unit if unit in list(RESUNIT) else RESUNIT.NONE}
    return options


def gdal_tags(result: Result) -> tuple[list[Tag], bytes]:
    """The tags that GDAL would write, and an .aux.xml file for what they cannot hold."""
    metadata, count = result.metadata, result.band_count
    tags: list[Tag] = [] if metadata.nodata is None else [(GDAL_NODATA, DATATYPE.ASCII, 0, repr(metadata.nodata), True)]
    if not (metadata.tags or metadata.is_for_gdal):
        return tags, b""
    from ..gdal import geotiff_of

    sample, aux_xml = geotiff_of(metadata, count, "rgb" if COLOURS in result.axes and count > 2 else "minisblack")
    with TiffFile(io.BytesIO(sample)) as tiff:
        tags += [tag.astuple() for tag in tiff.pages.first.tags if tag.code in (*GEOREFERENCING, GDAL_METADATA)]
    return tags, aux_xml
