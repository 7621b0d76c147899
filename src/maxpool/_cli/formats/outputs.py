"""Where a result goes: a .npy file, an image, a table or standard output, chosen by its name."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._arrays.slabs import Cells
from ..._core.errors import PoolingError, by
from ..._core.geometry import Shape
from ..console import note
from ..stdout import STANDARD_OUTPUT
from .inputs import IMAGE_FORMATS
from .naming import about
from .npy import new_npy
from .tables import SEPARATORS, text_of

SUFFIXES = (".npy", *SEPARATORS, *IMAGE_FORMATS)

# These formats are made in memory.
MOST_CELLS_AS_TEXT = 50_000_000
MOST_CELLS_AS_IMAGE = 700_000_000


class Result(NamedTuple):
    """What is known of the values, or the indices, before they are computed."""

    shape: Shape
    dtype: np.dtype[Any]
    pooled_dims: tuple[int, ...]
    channel_axis: int | None
    fortran_order: bool
    colour_profile: bytes | None


def suffix_of(name: str) -> str:
    suffix = ".txt" if name == "-" else Path(name).suffix.lower()
    if suffix not in SUFFIXES:
        raise PoolingError(f"{name}: its suffix names no format that can be written; use {' '.join(SUFFIXES)}")
    return suffix


@contextmanager
def filling(name: str, draft: Path | None, result: Result) -> Iterator[Cells]:
    """Cells for the block to fill, which are then in `draft`, closed, or on standard output if there is no draft.

    A shape that the format cannot hold is refused before the block runs.
    """
    suffix, shown = suffix_of(name), name if draft else STANDARD_OUTPUT
    if draft and suffix == ".npy":
        with new_npy(draft, name, result.shape, result.dtype, result.fortran_order) as array:
            yield array
        return
    is_image = suffix in IMAGE_FORMATS
    with about(shown):
        _check_size(result.shape, MOST_CELLS_AS_IMAGE if is_image else MOST_CELLS_AS_TEXT)
        cells = np.empty(result.shape, result.dtype)
        stored = cells if suffix == ".txt" else _as_plane(cells, result, suffix)
    yield cells
    notes = [] if stored.shape == cells.shape else [f"the {by(cells.shape)} result is stored as {by(stored.shape)}"]
    with about(shown):
        if draft is None:
            sys.stdout.writelines(text_of(stored))
            sys.stdout.flush()
        elif is_image:
            from .images import write_image

            write_image(draft, IMAGE_FORMATS[suffix], stored, result.colour_profile, notes)
        else:
            with draft.open("w", encoding="ascii", newline="\n") as text:
                text.writelines(text_of(stored, SEPARATORS[suffix]))
    for remark in notes:
        note(f"{name}: {remark}")


def _check_size(shape: Shape, most: int) -> None:
    is_beyond_numpy = math.prod(filter(None, shape)) > sys.maxsize // 8  # Even an empty array can be.
    if math.prod(shape) > most or is_beyond_numpy:
        raise PoolingError(f"it takes at most {most:,} cells, and the result is {by(shape)}; use -o with a .npy file")


def _as_plane(cells: NDArray[Any], result: Result, suffix: str) -> NDArray[Any]:
    """A view of rows and columns, and then an image's channels. Other axes can go only if their size is 1."""
    others = [dim for dim, size in enumerate(cells.shape) if dim not in result.pooled_dims and size != 1]
    if suffix not in IMAGE_FORMATS:
        if others:
            raise PoolingError(f"a table holds one plane, and the result is {by(cells.shape)}; save to .npy or .txt")
        return cells.reshape([cells.shape[dim] for dim in result.pooled_dims])

    from .images import check_image

    if others and (result.channel_axis is None or others != [result.channel_axis % cells.ndim]):
        colours = "name the axis of the colours with --channel-axis, " if result.channel_axis is None else ""
        raise PoolingError(
            f"an image holds one plane and its colours, and the result is {by(cells.shape)}; "
            f"{colours}save to .npy, or preview a batch with `maxpool explain` and the same flags"
        )
    kept = [*result.pooled_dims, *others]
    plane: NDArray[Any] = np.moveaxis(cells, kept, range(-len(kept), 0))[(0,) * (cells.ndim - len(kept))]
    check_image(IMAGE_FORMATS[suffix], plane.shape)
    return plane
