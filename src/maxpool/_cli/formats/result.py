"""The values or the indices as they will be saved: their shape, axes, metadata and type."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..._core.errors import PoolingError
from ..._core.geometry import Axis, Pooling, Shape
from .metadata import BANDS, COLOURS, COLUMNS, OTHER, ROWS, Fact, Metadata, image_order
from .source import Source


class Result(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]
    axes: str
    metadata: Metadata
    facts: list[Fact]  # Those that came from the input, and get a note if the output cannot hold them.
    source: Source

    @property
    def image_dims(self) -> list[int]:
        return image_order(self.shape, self.axes)

    @property
    def image_axes(self) -> str:
        return "".join(self.axes[dim] for dim in self.image_dims)

    @property
    def band_count(self) -> int:
        return math.prod(size for size, axis in zip(self.shape, self.axes, strict=True) if axis in (BANDS, COLOURS))

    @property
    def fill_value(self) -> float:
        """What is stored in a masked cell."""
        return self.metadata.nodata if self.metadata.nodata is not None else math.nan if self.dtype.kind == "f" else 0

    def of_indices(self) -> Self:
        metadata = Metadata(-1 if self.metadata.georef else None, georef=self.metadata.georef)
        return self._replace(dtype=np.dtype(np.int64), metadata=metadata, facts=[])


def result_of(source: Source, pooling: Pooling, channel_axis: int | None) -> Result:
    shape, axes, metadata = pooling.output_shape, source.axes or _array_axes(pooling, channel_axis), source.metadata
    pooled = {axes[dim]: axis for dim, axis in zip(pooling.dims, pooling.axes, strict=True) if isinstance(axis, Axis)}
    merges_bands = any(pooled[letter].kernel_size > 1 for letter in pooled.keys() & {BANDS, COLOURS})
    if merges_bands and len({(band.scale, band.offset, band.unit) for band in metadata.bands}) > 1:
        raise PoolingError("the bands differ in scale, offset or unit; give two sizes, and --axes Y,X")
    resampled = {letter: axis for letter, axis in pooled.items() if not axis.keeps_cells}
    if COLOURS in axes and (shape[axes.index(COLOURS)] > 4 or COLOURS in resampled):
        axes = axes.replace(COLOURS, BANDS)
    dtype = np.dtype(source.cells.dtype.name)
    return Result(shape, dtype, axes, metadata.pooled(resampled), metadata.facts(), source)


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


def narrowed(own: str, dtypes: Iterable[str], pieces: Callable[[], Iterable[NDArray[Any]]], notes: list[str]) -> str:
    """The first of these types that holds every value exactly, unless the pieces' own is among them or none does."""
    for dtype in () if own in dtypes else dtypes:
        if all(_holds(dtype, piece) for piece in pieces()):
            notes.append(f"the {own} result is stored as {dtype}, which holds each of its values")
            return dtype
    return own


def _holds(dtype: str, cells: NDArray[Any]) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        stored = cells.astype(dtype)
        restored = stored.astype(cells.dtype)
    # The signs tell -0.0 from 0, and catch an integer that wraps around on the way there and again on the way back.
    return np.array_equal(restored, cells, equal_nan=True) and np.array_equal(np.signbit(stored), np.signbit(cells))
