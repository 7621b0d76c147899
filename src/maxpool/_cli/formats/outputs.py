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
from .esri import can_hold, write_grid
from .inputs import IMAGE_FORMATS
from .lazy import arranged
from .metadata import COLOURS, COLUMNS, ROWS, Fact, image_order
from .naming import about
from .npy import new_npy
from .result import Result
from .sidefiles import update_side_files
from .stored import scratch_array
from .tables import SEPARATORS, text_of

SUFFIXES = (".npy", *SEPARATORS, ".asc", *IMAGE_FORMATS)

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
    suffix, notes = suffix_of(name), list[str]()
    lost = result.facts
    if suffix == ".npy":
        with new_npy(drafts[name], name, result.shape, result.dtype, result.fortran_order) as array:
            yield _unmasking(array, None, result)
    elif IMAGE_FORMATS.get(suffix) == "TIFF":
        lost = []
        yield from _filling_tiff(name, drafts, result, notes)
    else:
        if suffix == ".asc":
            held = [Fact.NODATA, Fact.MASK] + [Fact.GEOREFERENCING] * can_hold(result.metadata.georeferencing)
            lost = [fact for fact in lost if fact not in held]
        yield from _filling_in_memory(name, drafts, result, notes)
    if suffix == ".asc" or suffix in IMAGE_FORMATS:
        update_side_files(name, result.metadata.georeferencing, drafts, notes)
    if lost:
        blank = f", so masked cells are {_blank(result)}" if Fact.MASK in lost else ""
        notes.append(f"it cannot hold the input's {', '.join(lost)}{blank}; a .tif file can")
    for remark in notes:
        note(f"{STANDARD_OUTPUT if name == '-' else name}: {remark}")


def _filling_tiff(name: str, drafts: Drafts, result: Result, notes: list[str]) -> Iterator[Target]:
    """Slabs come in the input's order and tiles go in their own, so the result waits in a scratch file."""
    from .tiff import write_tiff

    if COLUMNS not in result.axes or 0 in result.shape:
        raise PoolingError(
            f"{name}: an image needs rows and columns, and the result is {by(result.shape)}; save to .npy"
        )
    dims = image_order(result.shape, result.axes)
    with ExitStack() as scratch:
        values, *mask = (
            scratch.enter_context(scratch_array(drafts[name], name, result.shape, dtype, result.fortran_order))
            for dtype in [result.dtype] + [np.dtype(bool)] * result.metadata.has_mask
        )
        yield _unmasking(values, mask[0] if mask else None, result)
        for array in (values, *mask):
            array.finish()
        cells, axes = arranged(values, dims), "".join(result.axes[dim] for dim in dims)
        notes += _stored_shape(result.shape, cells.shape)
        with about(name):
            write_tiff(name, drafts, cells, arranged(mask[0], dims) if mask else None, axes, result.metadata, notes)


def _filling_in_memory(name: str, drafts: Drafts, result: Result, notes: list[str]) -> Iterator[Target]:
    suffix, shown = suffix_of(name), STANDARD_OUTPUT if name == "-" else name
    with about(shown):
        _check_size(result.shape, MOST_CELLS_AS_IMAGE if suffix in IMAGE_FORMATS else MOST_CELLS_AS_TEXT)
        keeps_mask = suffix == ".asc" and result.metadata.has_mask
        cells = np.empty(result.shape, result.dtype)
        cells = np.ma.MaskedArray(cells, np.ones(cells.shape, bool)) if keeps_mask else cells
        stored = cells if suffix == ".txt" else _as_plane(cells, result, suffix)
    yield cells if keeps_mask else _unmasking(cells, None, result)
    notes += _stored_shape(cells.shape, stored.shape)
    with about(shown):
        if name == "-":
            sys.stdout.writelines(text_of(stored))
            sys.stdout.flush()
        elif suffix in IMAGE_FORMATS:
            from .images import write_image

            write_image(drafts[name], IMAGE_FORMATS[suffix], stored, result.metadata, notes)
        elif suffix == ".asc":
            write_grid(name, drafts, stored, result.metadata, notes)
        else:
            with drafts[name].open("w", encoding="ascii", newline="\n") as text:
                text.writelines(text_of(stored, SEPARATORS[suffix]))


class _Unmasking(NamedTuple):
    """Takes masked cells apart, for arrays that have no mask."""

    values: Target
    mask: Target | None
    blank: float

    def __setitem__(self, box: Box, cells: NDArray[Any]) -> None:
        self.values[box] = np.ma.filled(cells, self.blank)
        if self.mask is not None:
            self.mask[box] = np.ma.getmaskarray(cells)


def _unmasking(values: Target, mask: Target | None, result: Result) -> Target:
    return _Unmasking(values, mask, _blank(result)) if result.metadata.has_mask else values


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
