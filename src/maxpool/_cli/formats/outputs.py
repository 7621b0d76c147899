"""Where a result goes: a .npy file, a raster, an image, a table or standard output, chosen by its name."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._arrays.slabs import Box, Target
from ..._core.errors import PoolingError, by
from ..._core.geometry import Shape
from ..console import note
from ..stdout import STANDARD_OUTPUT
from .drafts import Drafts
from .esri import can_hold, projection_of, write_grid
from .faults import about
from .inputs import IMAGE_FORMATS
from .lazy import arranged
from .metadata import BANDS, COLOURS, COLUMNS, ROWS, Fact, Metadata, image_order
from .npy import new_npy
from .result import Result
from .sidefiles import GDAL_MASK, GDAL_NOTES, PROJECTION, WORLD, claim_side_files, is_same_file, side_files
from .stored import scratch_array
from .tables import SEPARATORS, text_of

SUFFIXES = (".npy", *SEPARATORS, ".asc", *IMAGE_FORMATS)
_PLACED_BY_SIDE_FILES = ("PNG", "JPEG", "BMP")

# These formats are made in memory.
MOST_CELLS_AS_TEXT = 50_000_000
MOST_CELLS_AS_IMAGE = 700_000_000


def suffix_of(name: str) -> str:
    suffix = ".txt" if name == "-" else Path(name).suffix.lower()
    if suffix not in SUFFIXES:
        raise PoolingError(f"{name}: its suffix names no format that can be written; use {' '.join(SUFFIXES)}")
    return suffix


@contextmanager
def filling(name: str, drafts: Drafts, result: Result) -> Iterator[Target]:
    """Cells for the block to fill, which are then in the name's draft, closed, or on standard output.

    A shape that the format cannot hold is refused before the block runs.
    """
    suffix, shown, notes = suffix_of(name), STANDARD_OUTPUT if name == "-" else name, list[str]()
    lost, input = _lost(suffix, result), result.source.path
    with about(shown):
        if is_same_file(Path(name), input) and (lost or result.source.is_partial):
            raise PoolingError(
                f"pooling it in place would lose its {', '.join(lost) or 'other data'}; choose another name"
            )
        if input and any(is_same_file(Path(name), side) for side in side_files(input)):
            raise PoolingError(f"it is a side file of {input}; choose another name")
    if suffix == ".npy":
        with new_npy(drafts[name], name, result.shape, result.dtype, result.fortran_order) as array:
            yield _Unmasking(array, None, _blank(result))
    elif IMAGE_FORMATS.get(suffix) == "TIFF":
        yield from _filling_tiff(name, drafts, result, notes)
    else:
        yield from _filling_in_memory(name, shown, drafts, result, notes)
    if lost:
        blank = f", so masked cells are {_blank(result)}" if Fact.MASK in lost else ""
        notes.append(f"it cannot hold the input's {', '.join(lost)}{blank}; a .tif file can")
    note(shown, *notes)


def _lost(suffix: str, result: Result) -> list[Fact]:
    if IMAGE_FORMATS.get(suffix) == "TIFF":
        return []
    if suffix != ".asc" and not _is_placed_image(suffix, result.metadata):
        return list(result.facts)
    is_unplaced = suffix == ".asc" and not can_hold(result.metadata.georeferencing)
    return [fact for fact in result.facts if fact is Fact.SPACING or (fact is Fact.GEOREFERENCING and is_unplaced)]


def _is_placed_image(suffix: str, metadata: Metadata) -> bool:
    return IMAGE_FORMATS.get(suffix) in _PLACED_BY_SIDE_FILES and (metadata.is_for_gdal or metadata.mask is not None)


def _claim(name: str, contents: dict[str, bytes], drafts: Drafts, result: Result) -> None:
    place = result.metadata.georeferencing
    if place and place.transform and Fact.GEOREFERENCING not in _lost(suffix_of(name), result):
        contents[WORLD] = place.world_file()
    filled = {suffix: content for suffix, content in contents.items() if content}
    claim_side_files(Path(name), filled, result.source.path, drafts)


def _filling_tiff(name: str, drafts: Drafts, result: Result, notes: list[str]) -> Iterator[Target]:
    """Slabs come in the input's order and tiles go in their own, so the result waits in a scratch file."""
    from .tiff import gdal_tags, write_tiff

    dims = image_order(result.shape, result.axes)
    axes = "".join(result.axes[dim] for dim in dims)
    with about(name):
        if COLUMNS not in axes or 0 in result.shape:
            raise PoolingError(f"an image needs rows and columns, and the result is {by(result.shape)}; save to .npy")
        tags, gdal_notes = gdal_tags(result.metadata, _band_count(result), is_colour=COLOURS in axes)
        _claim(name, {GDAL_NOTES: gdal_notes}, drafts, result)
    with ExitStack() as scratch:
        values, *mask = (
            scratch.enter_context(scratch_array(drafts[name], name, result.shape, dtype, result.fortran_order))
            for dtype in [result.dtype] + [np.dtype(bool)] * (Fact.MASK in result.metadata.facts())
        )
        yield _Unmasking(values, mask[0] if mask else None, _blank(result))
        for array in (values, *mask):
            array.finish()
        cells = arranged(values, dims)
        notes += _stored_shape(result.shape, cells.shape)
        with about(name):
            write_tiff(
                drafts[name], cells, arranged(mask[0], dims) if mask else None, axes, result.metadata, tags, notes
            )


def _filling_in_memory(name: str, shown: str, drafts: Drafts, result: Result, notes: list[str]) -> Iterator[Target]:
    suffix, metadata = suffix_of(name), result.metadata
    with about(shown):
        _check_size(result.shape, MOST_CELLS_AS_IMAGE if suffix in IMAGE_FORMATS else MOST_CELLS_AS_TEXT)
        cells = np.empty(result.shape, result.dtype)
        stored = cells if suffix == ".txt" else _as_plane(cells, result, suffix)
        mask = np.empty(result.shape, bool) if Fact.MASK in {*metadata.facts()} - {*_lost(suffix, result)} else None
        if suffix == ".asc" or suffix in IMAGE_FORMATS:
            _claim(name, contents := _side_contents(suffix, result, notes), drafts, result)
    yield _Unmasking(cells, mask, _blank(result))
    notes += _stored_shape(cells.shape, stored.shape)
    with about(shown):
        mask = None if mask is None else _as_plane(mask, result, suffix)
        if name == "-":
            sys.stdout.writelines(text_of(stored))
            sys.stdout.flush()
        elif suffix in IMAGE_FORMATS:
            from .images import write_image

            write_image(drafts[name], IMAGE_FORMATS[suffix], stored, metadata, notes)
            if mask is not None:
                from .gdal import mask_file

                _claim(name, contents | {GDAL_MASK: mask_file(np.atleast_3d(mask).transpose(2, 0, 1))}, drafts, result)
        elif suffix == ".asc":
            write_grid(drafts[name], stored, mask, metadata, notes)
        else:
            with drafts[name].open("w", encoding="ascii", newline="\n") as text:
                text.writelines(text_of(stored, SEPARATORS[suffix]))


def _side_contents(suffix: str, result: Result, notes: list[str]) -> dict[str, bytes]:
    contents, metadata = {}, result.metadata
    if suffix == ".asc":
        contents[PROJECTION] = projection_of(metadata.georeferencing, notes)
        metadata = Metadata(bands=metadata.bands, tags=metadata.tags)
    if _is_placed_image(suffix, metadata) or (suffix == ".asc" and (metadata.is_for_gdal or metadata.tags)):
        from .gdal import notes_of

        contents[GDAL_NOTES] = notes_of(metadata, _band_count(result))
    return contents


def _band_count(result: Result) -> int:
    return math.prod(size for size, letter in zip(result.shape, result.axes, strict=True) if letter in (BANDS, COLOURS))


class _Unmasking(NamedTuple):
    """Takes masked cells apart, for arrays that have no mask."""

    values: Target
    mask: Target | None
    blank: float

    def __setitem__(self, box: Box, cells: NDArray[Any]) -> None:
        self.values[box] = np.ma.filled(cells, self.blank)
        if self.mask is not None:
            self.mask[box] = np.ma.getmaskarray(cells)


def _blank(result: Result) -> float:
    if result.metadata.nodata is not None:
        return result.metadata.nodata
    return math.nan if result.dtype.kind == "f" else 0


def _stored_shape(shape: Shape, stored: Shape) -> list[str]:
    return [] if shape == stored else [f"the {by(shape)} result is stored as {by(stored)}"]


def _check_size(shape: Shape, most: int) -> None:
    is_beyond_numpy = math.prod(filter(None, shape)) > sys.maxsize // 8  # Even an empty array can be.
    if math.prod(shape) > most or is_beyond_numpy:
        raise PoolingError(f"it takes at most {most:,} cells, and the result is {by(shape)}; use -o with a .npy file")


def _as_plane(cells: NDArray[Any], result: Result, suffix: str) -> NDArray[Any]:
    """A view of rows and columns, and then an image's colours. Other axes can go only if their size is 1."""
    dims = image_order(result.shape, result.axes)
    axes = "".join(result.axes[dim] for dim in dims)
    if suffix not in IMAGE_FORMATS and len(dims) > 2:
        raise PoolingError(f"a table holds one plane, and the result is {by(cells.shape)}; save to .npy, .tif or .txt")
    if suffix in IMAGE_FORMATS and axes.removesuffix(COLOURS) != ROWS + COLUMNS:
        needs_flag = COLOURS not in result.axes and any(cells.shape[dim] in (2, 3, 4) for dim in dims[:-2])
        raise PoolingError(
            f"an image holds one plane and its colours, and the result is {by(cells.shape)}; "
            f"{'name the axis of the colours with --channel-axis, ' * needs_flag}save to .tif or .npy, "
            "or preview a batch with `maxpool explain` and the same flags"
        )
    plane: NDArray[Any] = np.moveaxis(cells, dims, range(-len(dims), 0))[(0,) * (cells.ndim - len(dims))]
    if suffix in IMAGE_FORMATS:
        from .images import check_image

        check_image(IMAGE_FORMATS[suffix], plane.shape)
    return plane if plane.ndim > 1 else plane[:, None]
