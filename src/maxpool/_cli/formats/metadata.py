"""What a raster's file says besides its numbers, and what becomes of that when they are pooled."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._core.geometry import Axis, Shape
from ..._core.georeferencing import pooled_geotransform

ROWS, COLUMNS, COLOURS, BANDS, SLICES, OTHER = "YXSBZQ"
"""The letters that name a raster's axes. They are tifffile's, which has no letter of its own for bands."""
PAGE_AXES = BANDS + ROWS + COLUMNS + COLOURS

Moves: TypeAlias = Mapping[str, Axis]
"""The windows along each pooled axis, by its letter."""

UNIT_GRID = (0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
_STEP_FIELDS = {"spacing": "Z", "finterval": "T", "TimeIncrement": "T"} | {f"PhysicalSize{a}": a for a in "XYZ"}


def image_order(shape: Shape, axes: str) -> list[int]:
    """The axes with a page's last, and without those of size 1 that are neither rows nor columns."""
    dims = [dim for dim, letter in enumerate(axes) if shape[dim] != 1 or letter in (ROWS, COLUMNS)]
    return sorted(dims, key=lambda dim: PAGE_AXES.find(axes[dim]))


class Fact(StrEnum):
    """What an output may be unable to hold, as a note calls it."""

    GEOREFERENCING = "georeferencing"
    NODATA = "no-data value"
    MASK = "mask"
    BANDS = "band descriptions, scales and offsets"
    SPACING = "spacing"


class Georeferencing(NamedTuple):
    transform: tuple[float, ...] | None
    """In GDAL's order."""
    crs: str | None = None
    """WKT, or whatever else an Esri grid's .prj file holds."""
    is_crs_esri: bool = False
    points: tuple[tuple[float, ...], ...] = ()
    """Ground control points: row, column, x, y and z."""
    rpcs: Mapping[str, Any] | None = None

    def pooled(self, moves: Moves) -> Georeferencing:
        rows, columns = moves.get(ROWS), moves.get(COLUMNS)
        left, across, _, top, _, down = pooled_geotransform(UNIT_GRID, rows, columns)
        rpcs = dict(self.rpcs or {})
        for name, edge, step in (("line", top, down), ("samp", left, across)) if rpcs else ():
            # These count from the centre of the first cell, and not from its corner.
            rpcs[f"{name}_off"] = (rpcs[f"{name}_off"] + 0.5 - edge) / step - 0.5
            rpcs[f"{name}_scale"] /= step
        return self._replace(
            transform=self.transform and pooled_geotransform(self.transform, rows, columns),
            points=tuple(((row - top) / down, (column - left) / across, *place) for row, column, *place in self.points),
            rpcs=rpcs or None,
        )


class Band(NamedTuple):
    description: str | None
    scale: float
    offset: float
    unit: str | None
    colour: int
    """GDAL's number for what the band shows."""

    @property
    def is_plain(self) -> bool:
        return not (self.description or self.unit or self.offset) and self.scale == 1


class Spacing(NamedTuple):
    """How far apart pixels, slices and frames are."""

    fields: Mapping[str, Any]
    """As the file's flavour names them."""
    resolution: tuple[float, float] | None
    """Pixels in a unit, across and down."""
    resolution_unit: int

    def pooled(self, moves: Moves) -> Spacing:
        def stride(letter: str) -> int:
            return moves[letter].stride if letter in moves else 1

        steps = {name: self.fields[name] * stride(axis) for name, axis in _STEP_FIELDS.items() if name in self.fields}
        fields = {name: value for name, value in self.fields.items() if name != "Channel" or "C" not in moves}
        resolution = self.resolution and (self.resolution[0] / stride(COLUMNS), self.resolution[1] / stride(ROWS))
        return Spacing(fields | steps, resolution, self.resolution_unit)


class TiffStyle(NamedTuple):
    """How a TIFF is stored, for its result to follow."""

    flavour: str | None = None
    """imagej or ome."""
    compression: int | None = None
    has_predictor: bool = False
    is_tiled: bool = False
    is_big: bool = False
    is_premultiplied: bool = False


class Metadata(NamedTuple):
    nodata: float | None = None
    has_mask: bool = False
    georeferencing: Georeferencing | None = None
    bands: tuple[Band, ...] = ()
    tags: tuple[tuple[str, str], ...] = ()
    """GDAL's, for the whole raster."""
    spacing: Spacing | None = None
    palette: NDArray[np.uint16] | None = None
    """The red, green, blue and alpha of each class, where the cells are class numbers."""
    colour_profile: bytes | None = None
    style: TiffStyle | None = None

    def facts(self) -> list[Fact]:
        known = {
            Fact.GEOREFERENCING: self.georeferencing,
            Fact.NODATA: self.nodata is not None,
            Fact.MASK: self.has_mask,
            Fact.BANDS: not all(band.is_plain for band in self.bands),
            Fact.SPACING: self.spacing and self.spacing.fields,
        }
        return [fact for fact, is_known in known.items() if is_known]

    def pooled(self, moves: Moves, notes: list[str]) -> Metadata:
        bands = self.bands
        if any(band.scale < 0 for band in bands):
            notes.append("its scale is negative, so the largest stored number stands for the smallest value")
        if across := moves.get(BANDS) or moves.get(COLOURS):
            merged = {band._replace(description=None, colour=0) for band in bands}
            if len(merged) > 1:
                notes.append("its bands differ in scale, offset or unit; their stored numbers are compared")
            bands = tuple(merged) * across.size if len(merged) == 1 else ()
        return self._replace(
            georeferencing=self.georeferencing and self.georeferencing.pooled(moves),
            bands=bands,
            spacing=self.spacing and self.spacing.pooled(moves),
        )

    def of_indices(self) -> Metadata:
        has_empty_windows = self.has_mask or self.nodata is not None
        return Metadata(-1 if has_empty_windows and self.georeferencing else None, georeferencing=self.georeferencing)
