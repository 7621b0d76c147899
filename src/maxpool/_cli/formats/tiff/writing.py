"""Saves a result of any size as a TIFF, a page or a row of tiles at a time, in the style of the input."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import DATATYPE, TiffFile, TiffWriter

from ...._arrays.slabs import Cells
from ...._cpu import get_num_threads
from ...console import progress
from ..drafts import Drafts
from ..lazy import LazyArray, arranged
from ..metadata import BANDS, COLOURS, COLUMNS, PAGE_AXES, ROWS, Fact, Metadata, TiffStyle
from ..narrowing import holds, stored_as
from ..sidefiles import GDAL_NOTES
from .tags import GDAL_METADATA, GDAL_NODATA, GEOREFERENCING, ICC_PROFILE

TILE = 256
MOST_UNTILED_CELLS = 2**24
"""A page of strips is packed in one piece, so a larger one gets tiles."""
MOST_CLASSIC_BYTES = 2**31
"""Offsets have 32 bits, and noise can grow when it is packed."""
BUFFER_BYTES = 2**24

_VIEWERS_TYPES = ("uint8", "uint16", "int32", "float32", "int8", "int16", "bool")
_IMAGEJ_TYPES = ("uint8", "uint16", "int16", "float32")
_NOT_IN_OME = ("int64", "uint64", "float16")
_AS_GDAL_STORES_A_MASK = {
    "subfiletype": 4,
    "photometric": "mask",
    "tile": (TILE, TILE),
    "compression": "zlib",
    "metadata": None,
}

Tag = tuple[int, int, int, Any, bool]


def write_tiff(
    name: str, drafts: Drafts, cells: Cells, mask: Cells | None, axes: str, metadata: Metadata, notes: list[str]
) -> None:
    """`axes` stand in `image_order`."""
    style = metadata.style or TiffStyle()
    dtype = cells.dtype if metadata.style else _viewable_type(cells, axes, metadata.nodata)
    notes += stored_as(cells.dtype, dtype)
    flavour = _flavour(style, axes, cells)
    options = _colour_options(cells, axes, dtype, metadata, notes) | _spacing_options(metadata, axes, flavour)
    samples = math.prod(size for size, letter in zip(cells.shape, axes, strict=True) if letter in (BANDS, COLOURS))
    tags = _gdal_tags(name, drafts, metadata, samples, options["photometric"], notes)
    if metadata.colour_profile:
        tags.append((ICC_PROFILE, DATATYPE.UNDEFINED, len(metadata.colour_profile), metadata.colour_profile, True))

    # ImageJ reads neither tiles nor BigTIFF. A large stack of its own is unpacked, under one page's tags.
    is_imagej, is_large = flavour == "imagej", math.prod(cells.shape) * dtype.itemsize > MOST_CLASSIC_BYTES
    is_tiled = style.is_tiled or math.prod(cells.shape[_stack_rank(axes) :]) > MOST_UNTILED_CELLS
    options["truncate"] = is_imagej and is_large
    options["tile"] = (TILE, TILE) if is_tiled and not is_imagej else None
    options["compression"] = None if options["truncate"] else style.compression
    options["predictor"] = bool(options["compression"]) and style.has_predictor and dtype.kind != "b"
    is_big = not is_imagej and (is_large or style.is_big)
    with (
        drafts[name].open("wb") as file,
        TiffWriter(file, bigtiff=is_big, imagej=is_imagej, ome=flavour == "ome") as tiff,
    ):
        _write_series(tiff, cells, axes, dtype, options | {"extratags": tags})
        if mask is not None:
            plane = arranged(mask, [axes.index(ROWS), axes.index(COLUMNS)])  # All bands share one mask.
            valid = LazyArray(plane.shape, plane.dtype, lambda box: ~plane[box])
            _write_series(tiff, valid, ROWS + COLUMNS, plane.dtype, _AS_GDAL_STORES_A_MASK)


def _write_series(tiff: Any, cells: Cells, axes: str, dtype: np.dtype[Any], options: dict[str, Any]) -> None:
    is_raw = not (options["tile"] or options["compression"] or dtype.kind == "b")
    pieces = _tiles if options["tile"] else _strips if is_raw else _pages
    with progress("Saving", math.prod(cells.shape)) as advance:

        def data() -> Iterator[Any]:
            for piece in pieces(cells, axes):
                advance(piece.size)
                stored = piece.astype(dtype, copy=False)
                # Given a raw array, tifffile would let NumPy write it, which does not tell why a write failed.
                yield stored.tobytes() if is_raw else stored

        tiff.write(
            data(), shape=cells.shape, dtype=dtype, maxworkers=get_num_threads(), buffersize=BUFFER_BYTES, **options
        )


def _stack_rank(axes: str) -> int:
    return sum(letter not in PAGE_AXES for letter in axes)


def _strips(cells: Cells, axes: str) -> Iterator[NDArray[Any]]:
    """`TILE` rows at a time, plane after plane."""
    rows = axes.index(ROWS)
    for position in np.ndindex(cells.shape[:rows]):
        for top in range(0, cells.shape[rows], TILE):
            box = (
                *(slice(at, at + 1) for at in position),
                slice(top, top + TILE),
                *[slice(None)] * (len(axes) - rows - 1),
            )
            yield cells[box][(0,) * rows]


def _tiles(cells: Cells, axes: str) -> Iterator[NDArray[Any]]:
    return (strip[:, left : left + TILE] for strip in _strips(cells, axes) for left in range(0, strip.shape[1], TILE))


def _pages(cells: Cells, axes: str) -> Iterator[NDArray[Any]]:
    rank = _stack_rank(axes)
    for position in np.ndindex(cells.shape[:rank]):
        yield cells[(*(slice(at, at + 1) for at in position), *[slice(None)] * (len(cells.shape) - rank))]


def _viewable_type(cells: Cells, axes: str, nodata: float | None) -> np.dtype[Any]:
    """Few viewers show an array's int64 or float64, so a picture takes a usual type if one holds it exactly."""
    usual = {ROWS + COLUMNS: _VIEWERS_TYPES, ROWS + COLUMNS + COLOURS: ("uint8",)}.get(axes, ())
    marker = np.array([] if nodata is None else [nodata], cells.dtype)
    for dtype in () if cells.dtype.name in usual else usual:
        if holds(dtype, marker) and all(holds(dtype, strip) for strip in _strips(cells, axes)):
            return np.dtype(dtype)
    return cells.dtype


def _flavour(style: TiffStyle, axes: str, cells: Cells) -> str | None:
    """The input's, if it can describe the result."""
    if style.flavour == "imagej":
        is_rgb = cells.dtype == np.uint8 and cells.shape[-1] in (3, 4)
        fits = re.fullmatch("T?Z?C?YX" + "S?" * is_rgb, axes) and cells.dtype.name in _IMAGEJ_TYPES
    else:
        fits = re.fullmatch("[TZC]*YXS?", axes) and len(set(axes)) == len(axes) and cells.dtype.name not in _NOT_IN_OME
    return style.flavour if fits else None


def _colour_options(
    cells: Cells, axes: str, dtype: np.dtype[Any], metadata: Metadata, notes: list[str]
) -> dict[str, Any]:
    count = cells.shape[-1] if COLOURS in axes else 1
    options: dict[str, Any] = {"photometric": "rgb" if count > 2 else "minisblack"}
    if COLOURS in axes or BANDS in axes:
        options["planarconfig"] = "contig" if COLOURS in axes else "separate"
    if count in (2, 4):
        options["extrasamples"] = ["assocalpha" if metadata.style and metadata.style.is_premultiplied else "unassalpha"]
    if metadata.palette is not None and "planarconfig" not in options and dtype.name in ("uint8", "uint16"):
        colours = np.pad(metadata.palette[:, :3], ((0, 256**dtype.itemsize - len(metadata.palette)), (0, 0)))
        options |= {"photometric": "palette", "colormap": colours.T}
    elif metadata.palette is not None:
        notes.append("a TIFF with several samples cannot hold the palette of these classes")
    return options


def _spacing_options(metadata: Metadata, axes: str, flavour: str | None) -> dict[str, Any]:
    fields = dict(metadata.spacing.fields) if metadata.spacing else {}
    if flavour == "imagej":
        fields = {name: _as_imagej_spells(value) for name, value in fields.items()}
    options: dict[str, Any] = {"metadata": None}
    if flavour or ((fields or _stack_rank(axes)) and not metadata.has_mask):
        options["metadata"] = fields | {"axes": axes.replace(BANDS, COLOURS)}
    if metadata.spacing and metadata.spacing.resolution:
        options |= {"resolution": metadata.spacing.resolution, "resolutionunit": metadata.spacing.resolution_unit}
    return options


def _as_imagej_spells(value: object) -> object:
    return re.sub(r"[^ -~]", lambda sign: f"\\u{ord(sign[0]):04X}", value) if isinstance(value, str) else value


def _gdal_tags(
    name: str, drafts: Drafts, metadata: Metadata, samples: int, photometric: str, notes: list[str]
) -> list[Tag]:
    tags: list[Tag] = []
    if metadata.nodata is not None:
        tags.append((GDAL_NODATA, DATATYPE.ASCII, 0, repr(metadata.nodata), True))
    if not (metadata.tags or {Fact.GEOREFERENCING, Fact.BANDS} & set(metadata.facts())):
        return tags
    try:
        from ..gdal import sample_of
    except ImportError as error:
        notes.append(f"the georeferencing is not carried over: {error}")
        return tags
    sample = sample_of(metadata, samples, "rgb" if photometric == "rgb" else "minisblack", notes)
    if sample.side_file:
        drafts.side_files[name + GDAL_NOTES] = sample.side_file
    with TiffFile(io.BytesIO(sample.tiff)) as tiff:
        return tags + [tag.astuple() for tag in tiff.pages.first.tags if tag.code in (*GEOREFERENCING, GDAL_METADATA)]
