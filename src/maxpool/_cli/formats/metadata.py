"""What a raster's file says besides its numbers, and what becomes of that when they are pooled."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._core.geometry import Axis, Shape
from ..._core.georeferencing import pooled_geotransform

ROWS, COLUMNS, COLOURS, BANDS, CHANNELS, SLICES, FRAMES, OTHER = "YXSBCZTQ"
"""The letters that name a raster's axes. They are tifffile's, which has no letter of its own for bands."""
PAGE_AXES = BANDS + ROWS + COLUMNS + COLOURS

Resampled: TypeAlias = Mapping[str, Axis]
"""The windows along each axis whose cells move, by its letter."""

Mask: TypeAlias = Literal["alpha", "shared", "per band"]

UNIT_TRANSFORM = (0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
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
    CLASSES = "class names"
    SPACING = "spacing or calibration"


class Georeferencing(NamedTuple):
    transform: tuple[float, ...] | None  # In GDAL's order.
    crs: str | None = None  # WKT, or whatever else an Esri grid's .prj file holds.
    is_crs_esri: bool = False
    points: tuple[tuple[float, ...], ...] = ()  # Ground control points: row, column, x, y and z.
    rpcs: Mapping[str, Any] | None = None

    def pooled(self, resampled: Resampled) -> Self:
        rows, columns = resampled.get(ROWS), resampled.get(COLUMNS)
        left, across, _, top, _, down = pooled_geotransform(UNIT_TRANSFORM, rows, columns)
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

    def world_file(self) -> bytes:
        """GDAL would round to ten decimals, which is too few for degrees."""
        x, across, shear_x, y, shear_y, down = self.transform or UNIT_TRANSFORM
        terms = across, shear_y, shear_x, down, x + (across + shear_x) / 2, y + (shear_y + down) / 2
        return "".join(f"{term!r}\n" for term in terms).encode()


class Band(NamedTuple):
    description: str | None = None
    scale: float = 1
    offset: float = 0
    unit: str | None = None
    colour: int = 0  # GDAL's number for what the band shows.
    classes: str = ""  # Their names and attributes, in GDAL's XML.


class TiffInfo(NamedTuple):
    """A TIFF's spacing, calibration and display, and how it is stored. A TIFF result follows all of these."""

    page: Any = None  # tifffile's, for the first plane.
    flavour: Literal["imagej", "ome"] | None = None
    fields: Mapping[str, Any] = {}  # As the flavour names them.
    resolution: tuple[float, float] | None = None  # Pixels in a unit, across and down.
    is_reversed: bool = False
    is_zero_white: bool = False
    is_premultiplied: bool = False

    def pooled(self, resampled: Resampled) -> Self:
        def stride(letter: str) -> int:
            return resampled[letter].stride if letter in resampled else 1

        steps = {name: self.fields[name] * stride(axis) for name, axis in _STEP_FIELDS.items() if name in self.fields}
        merged = ("Channel", "LUTs", "Ranges") if CHANNELS in resampled else ()
        fields = {name: value for name, value in self.fields.items() if name not in merged}
        resolution = self.resolution and (self.resolution[0] / stride(COLUMNS), self.resolution[1] / stride(ROWS))
        return self._replace(fields=fields | steps, resolution=resolution)


class Metadata(NamedTuple):
    nodata: float | None = None
    mask: Mask | None = None
    georef: Georeferencing | None = None
    bands: tuple[Band, ...] = ()
    tags: tuple[tuple[str, str], ...] = ()  # GDAL's, for the whole raster.
    tiff: TiffInfo = TiffInfo()
    palette: NDArray[np.uint16] | None = None  # The red, green, blue and alpha of each class number.
    colour_profile: bytes | None = None

    @property
    def reversals(self) -> list[bool]:
        """For each band, or for all, whether a larger stored number is a smaller value."""
        return [band.scale < 0 for band in self.bands or [Band()]] if not self.tiff.is_reversed else [True]

    @property
    def is_for_gdal(self) -> bool:
        """Whether its stored numbers count, and not how a viewer shows them."""
        return not {Fact.GEOREFERENCING, Fact.BANDS, Fact.CLASSES}.isdisjoint(self.facts())

    def facts(self) -> list[Fact]:
        known = {
            Fact.GEOREFERENCING: self.georef,
            Fact.NODATA: self.nodata is not None,
            Fact.MASK: self.mask in ("shared", "per band"),
            Fact.BANDS: any(band.description or band.unit or band.offset or band.scale != 1 for band in self.bands),
            Fact.CLASSES: any(band.classes for band in self.bands),
            Fact.SPACING: self.tiff.fields.keys() & {*_STEP_FIELDS, "unit", "cf"},
        }
        return [fact for fact, is_known in known.items() if is_known]

    def pooled(self, resampled: Resampled) -> Self:
        bands, mask = self.bands, self.mask
        if across := resampled.get(BANDS) or resampled.get(COLOURS):
            merged = {band._replace(description=None, colour=0) for band in bands}
            bands, mask = tuple(merged) * across.size if len(merged) == 1 else (), mask and "per band"
        georef = self.georef and self.georef.pooled(resampled)
        return self._replace(mask=mask, georef=georef, bands=bands, tiff=self.tiff.pooled(resampled))
