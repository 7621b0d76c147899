"""A TIFF that is not on a map is a picture: it is pooled as a viewer shows it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from ...._arrays.slabs import Box
from ...._core.errors import PoolingError
from ..arrays import LazyArray, transposed
from ..metadata import COLOURS, COLUMNS, ROWS
from ..source import Input, Source

# The axes to flip for each orientation. From 5 on, rows and columns are swapped first.
_FLIPS = {2: COLUMNS, 3: ROWS + COLUMNS, 4: ROWS, 5: "", 6: COLUMNS, 7: ROWS + COLUMNS, 8: ROWS}


def with_colours(source: Source, input: Input) -> Source:
    """A palette's colours in place of its class numbers."""
    cells, axes, metadata = source.cells, source.axes or "", source.metadata
    assert metadata.palette is not None
    if input.choices.marks_missing and (metadata.nodata is not None or metadata.mask):
        raise PoolingError("it has a palette and missing cells; pool its classes with --classes, or use --nodata none")
    colours, has_alpha = (metadata.palette[:, :3] >> 8).astype(np.uint8), COLOURS in axes
    rank = len(axes) - has_alpha

    def read(box: Box) -> NDArray[Any]:
        stored = np.asarray(cells[(*box[:-1], *[slice(None)] * has_alpha)])
        shown = np.concatenate([colours[stored[..., 0]], stored[..., 1:]], -1) if has_alpha else colours[stored]
        return shown[..., box[-1]]

    input.notes.append("it has a palette: its colours are pooled; --classes pools their numbers in the palette")
    shown = LazyArray((*cells.shape[:rank], 3 + has_alpha), colours.dtype, (*cells.strides[:rank], 0), read)
    return Source(shown, axes[:rank] + COLOURS, metadata._replace(palette=None, nodata=None, mask=None, bands=()))


def with_shown_greys(source: Source, page: Any, notes: list[str]) -> Source:
    """Grey with white at the top of its type."""
    cells, axes, metadata = source.cells, source.axes or "", source.metadata
    metadata = metadata._replace(tiff=metadata.tiff._replace(is_zero_white=False))
    bits, dtype = page.bitspersample, cells.dtype
    # tifffile saves a mask as scanners save a page, but with its shape.
    is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE and not (bits == 1 and page.parent.is_shaped)
    is_stretched = dtype == np.uint8 and bits in range(2, 8)
    if is_inverted:
        notes.append("0 is white in the file, so its values are inverted, and the brightest cell is the largest")
    if is_stretched:
        notes.append(f"its values, 0 to {2**bits - 1} in the file, are stretched to 255")

    def shown(stored: NDArray[Any], channels: slice) -> NDArray[Any]:
        if is_inverted:
            inverted = -stored if dtype.kind == "f" else 2**bits - 1 - stored if dtype.kind == "u" else ~stored
            stored = np.where(np.arange(2)[channels] == 0, inverted, stored) if COLOURS in axes else inverted
        return (stored.astype(np.uint16) * 255 // (2**bits - 1)).astype(np.uint8) if is_stretched else stored

    if metadata.nodata is not None:
        metadata = metadata._replace(nodata=shown(np.array([metadata.nodata], dtype), slice(1)).item())
    return Source(LazyArray(cells.shape, dtype, cells.strides, lambda box: shown(cells[box], box[-1])), axes, metadata)


def upright(source: Source, page: Any, notes: list[str]) -> Source:
    cells, axes, metadata = source.cells, source.axes or "", source.metadata
    if (orientation := page.tags.valueof("Orientation")) not in _FLIPS:
        return source
    notes.append("turned upright, as its orientation tag says")
    rows, order = axes.index(ROWS), list(range(len(axes)))
    if orientation >= 5:
        order[rows : rows + 2] = rows + 1, rows
        resolution = metadata.tiff.resolution
        metadata = metadata._replace(tiff=metadata.tiff._replace(resolution=resolution and resolution[::-1]))
    flipped = [order[axes.index(letter)] for letter in _FLIPS[orientation]]
    return Source(transposed(cells, order, flipped), axes, metadata)
