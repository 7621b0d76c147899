"""A TIFF that is not on a map is a picture: it is pooled as a viewer shows it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from ...._arrays.slabs import Box
from ..lazy import LazyArray, arranged, flipped
from ..metadata import COLOURS, COLUMNS, ROWS
from ..source import Source

_ORIENTATION = 274
# The axes to flip for each orientation. From 5 on, rows and columns are swapped first.
_FLIPS = {2: COLUMNS, 3: ROWS + COLUMNS, 4: ROWS, 5: "", 6: COLUMNS, 7: ROWS + COLUMNS, 8: ROWS}


def with_colours(source: Source, notes: list[str]) -> Source:
    """A palette's colours in place of its class numbers."""
    cells, axes, metadata = source.cells, source.axes, source.metadata
    assert axes is not None
    assert metadata.palette is not None
    colours, has_alpha = (metadata.palette[:, :3] >> 8).astype(np.uint8), COLOURS in axes
    rank = len(axes) - has_alpha

    def read(box: Box) -> NDArray[Any]:
        stored = np.asarray(cells[(*box[:-1], *[slice(None)] * has_alpha)])
        shown = np.concatenate([colours[stored[..., 0]], stored[..., 1:]], -1) if has_alpha else colours[stored]
        return shown[..., box[-1]]

    notes.append("it has a palette: its colours are pooled; --classes pools their numbers in the palette")
    if metadata.nodata is not None or metadata.has_mask:
        notes.append("its missing cells are pooled as colours too")
    shown = LazyArray((*cells.shape[:rank], 3 + has_alpha), colours.dtype, read, (*cells.strides[:rank], 0))
    return Source(shown, axes[:rank] + COLOURS, metadata._replace(palette=None, nodata=None, has_mask=False, bands=()))


def with_shown_greys(source: Source, page: Any, notes: list[str]) -> Source:
    """Grey of up to 8 bits, with white at the top of its type."""
    bits, is_inverted = page.bitspersample, page.photometric == PHOTOMETRIC.MINISWHITE
    if len(page.shape) > 2 + (page.imagedepth > 1) or page.dtype.kind not in "ub" or bits > 8:
        return source
    # tifffile saves a mask as scanners save a page, but with its shape.
    if is_inverted and not (bits == 1 and page.parent.is_shaped):
        notes.append("0 is white in the file, so its values are inverted, and the brightest cell is the largest")
        source = _mapped(source, lambda cells: ~cells if bits == 1 else (2**bits - 1) - cells)
    if 1 < bits < 8:
        notes.append(f"its values, 0 to {2**bits - 1} in the file, are stretched to 255")
        source = _mapped(source, lambda cells: (cells.astype(np.uint16) * 255 // (2**bits - 1)).astype(np.uint8))
    return source


def upright(source: Source, page: Any, notes: list[str]) -> Source:
    cells, axes, metadata = source.cells, source.axes, source.metadata
    assert axes is not None
    if (orientation := page.tags.valueof(_ORIENTATION)) not in _FLIPS:
        return source
    notes.append("turned upright, as its orientation tag says")
    if orientation >= 5:
        rows, order = axes.index(ROWS), list(range(len(axes)))
        order[rows : rows + 2] = rows + 1, rows
        cells = arranged(cells, order)
        if (spacing := metadata.spacing) and spacing.resolution:
            metadata = metadata._replace(spacing=spacing._replace(resolution=spacing.resolution[::-1]))
    for letter in _FLIPS[orientation]:
        cells = flipped(cells, axes.index(letter))
    return Source(cells, axes, metadata)


def _mapped(source: Source, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Source:
    cells, axes, metadata = source.cells, source.axes, source.metadata
    if metadata.nodata is not None:
        metadata = metadata._replace(nodata=change(np.array([metadata.nodata], cells.dtype)).item())
    return Source(LazyArray(cells.shape, cells.dtype, lambda box: change(cells[box]), cells.strides), axes, metadata)
