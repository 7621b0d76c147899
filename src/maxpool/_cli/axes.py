"""Which axes of an input `apply` pools: those that the flags name, or else those that the file's own letters mean."""

import argparse
import re

from .._core.arguments import Where
from .._core.errors import PoolingError
from .._core.geometry import Shape, pooled_dims
from .flags import integers
from .formats.metadata import BANDS, CHANNELS, COLOURS, COLUMNS, FRAMES, OTHER, ROWS, SLICES
from .formats.source import Source


def axis_names(text: str) -> Shape | str:
    """The value of `--axes`: numbers, or letters with or without commas."""
    is_lettered = re.fullmatch(r"[A-Za-z]([, ]*[A-Za-z])*", text)
    axes = re.sub(r"[, ]", "", text).upper() if is_lettered else integers(text)
    if len(axes) > 3:
        raise argparse.ArgumentTypeError(f"{text!r} names {len(axes)} axes; at most three are pooled")
    return axes


def pooled_axes(source: Source, rank: int, channel_axis: int | None, axes: Shape | str | None) -> Where:
    letters, shape = source.axes, source.cells.shape
    if axes:
        return None, _numbered(axes, letters, shape) if isinstance(axes, str) else axes
    kept_axis = source.channel_axis(channel_axis)
    if letters is None:
        return kept_axis, None
    if channel_axis is None or not source.is_grey_stack:
        depth = (_depth(letters, shape),) if rank == 3 else ()
        return None, (*depth, letters.index(ROWS), letters.index(COLUMNS))
    dims = pooled_dims(shape, rank, kept_axis)
    if any(letters[dim] == CHANNELS for dim in dims):
        raise PoolingError(f"{_listed(letters, shape)}, so its channels would be merged; leave --channel-axis out")
    return None, dims


def _depth(letters: str, shape: Shape) -> int:
    """The axis that a third size is for."""
    for letter in (SLICES, FRAMES, BANDS, OTHER):
        if letter in letters:
            return letters.rindex(letter)
    plane = letters.index(ROWS), letters.index(COLUMNS)
    others = [dim for dim in range(len(letters)) if dim not in plane]
    merging = f", or merge its channels with --axes {','.join(map(str, sorted([*plane, *others[-1:]])))}"
    raise PoolingError(
        f"{_listed(letters, shape)}, with no Z or T for a third size; give two sizes{merging if others else ''}"
    )


def _numbered(named: str, letters: str | None, shape: Shape) -> Shape:
    if letters is None:
        raise PoolingError(f"input {shape} has no letters for its axes; give --axes their numbers, which count from 0")
    dims = []
    for name in named:
        # Colours, bands and channels are one thing to most people, and tifffile calls the first two S.
        # Plain pages are taken for slices, as they are with three sizes.
        synonyms = {CHANNELS: COLOURS + BANDS, COLOURS: BANDS, SLICES: OTHER}.get(name, "")
        letter = next((letter for letter in name + synonyms if letter in letters), name)
        if letters.count(letter) != 1 or letters.index(letter) in dims:
            raise PoolingError(
                f"--axes {','.join(named)} does not name {len(named)} of its axes: {_listed(letters, shape)}; "
                "give those letters, or their numbers, which count from 0"
            )
        dims.append(letters.index(letter))
    return tuple(dims)


def _listed(letters: str, shape: Shape) -> str:
    return f"the image {shape} has the axes {','.join(letters)}"
