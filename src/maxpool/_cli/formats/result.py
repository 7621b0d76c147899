"""What is known of the values, or the indices, before they are computed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._core.errors import PoolingError
from ..._core.geometry import Axis, Pooling, Shape
from .metadata import BANDS, COLOURS, COLUMNS, OTHER, ROWS, Fact, Metadata
from .source import Source
from .stored import StoredArray


class Result(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]
    axes: str
    fortran_order: bool
    metadata: Metadata
    facts: Sequence[Fact]
    """Those that came from the input, and get a note if the output cannot hold them."""
    source: Source

    @staticmethod
    def of(source: Source, pooling: Pooling, channel_axis: int | None) -> Result:
        shape, cells = pooling.output_shape, source.cells
        axes = source.axes or _array_axes(pooling, channel_axis)
        pooled = list(zip(pooling.dims, pooling.axes, strict=True))
        moves = {axes[dim]: axis for dim, axis in pooled if isinstance(axis, Axis) and not axis.keeps_cells}
        merges_bands = any(axes[dim] in (BANDS, COLOURS) and axis.kernel > 1 for dim, axis in pooled)
        if merges_bands and len({(band.scale, band.offset, band.unit) for band in source.metadata.bands}) > 1:
            raise PoolingError("the bands differ in scale, offset or unit; give two sizes, and --axes Y,X")
        if COLOURS in axes and (shape[axes.index(COLOURS)] > 4 or COLOURS in moves):
            axes = axes.replace(COLOURS, BANDS)
        metadata = source.metadata.pooled(moves)
        fortran_order = isinstance(cells, StoredArray) and cells.fortran_order
        return Result(
            shape, cells.dtype.newbyteorder("="), axes, fortran_order, metadata, source.metadata.facts(), source
        )

    def of_indices(self) -> Result:
        return self._replace(dtype=np.dtype(np.int64), metadata=self.metadata.of_indices(), facts=())


def _array_axes(pooling: Pooling, channel_axis: int | None) -> str:
    """An array's rows and columns are the two axes that are pooled, or else the last two."""
    shape, dims = pooling.input_shape, sorted(pooling.dims)
    letters = [OTHER] * len(shape)
    if channel_axis is not None and len(shape) > 2:
        letters[channel_axis] = COLOURS
    elif len(dims) > 1 and dims[-1] == len(shape) - 2:
        letters[-1] = COLOURS
    plane = dims if len(dims) > 1 else [dim for dim, letter in enumerate(letters) if letter == OTHER]
    for dim, letter in zip(plane[-2:], ROWS + COLUMNS, strict=False):
        letters[dim] = letter
    return "".join(letters)
