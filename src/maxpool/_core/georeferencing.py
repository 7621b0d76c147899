"""Where a pooled raster lies on the map: a cell grows by the stride, and its centre is its window's centre."""

from __future__ import annotations

from collections.abc import Sequence

from .geometry import AnyAxis, Axis


def pooled_geotransform(transform: Sequence[float], rows: AnyAxis | None, columns: AnyAxis | None) -> tuple[float, ...]:
    """Both are in GDAL's order: x and its steps across and down, then y and its steps. None is an unpooled axis."""
    (left, across), (top, down) = _edge_and_step(columns), _edge_and_step(rows)
    pooled: list[float] = []
    for corner, per_column, per_row in (transform[:3], transform[3:]):
        pooled += corner + left * per_column + top * per_row, across * per_column, down * per_row
    return tuple(pooled)


def _edge_and_step(axis: AnyAxis | None) -> tuple[float, float]:
    """Where the first pooled cell begins, and how wide each is, in cells of the input."""
    if axis is None or axis.keeps_cells:
        return 0, 1
    # Uneven bins form no regular grid, so they get the grid that passes through their first and last centres.
    step = axis.stride if isinstance(axis, Axis) else (axis.centre(axis.size - 1) - axis.centre(0)) / (axis.size - 1)
    return axis.centre(0) + (1 - step) / 2, step
