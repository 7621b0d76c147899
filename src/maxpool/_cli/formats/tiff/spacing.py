"""How far apart a stack's pixels, slices and frames are, as ImageJ, OME and tifffile record it."""

from __future__ import annotations

from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT

from ..metadata import SLICES, Spacing

_X_RESOLUTION = 282
_IMAGEJ_STEPS = ("spacing", "finterval")
# Besides the units, how ImageJ shows the channels and calibrates the values.
_IMAGEJ_WORDS = ("unit", "yunit", "zunit", "tunit", "mode", "vunit", "cf", "c0", "c1", "c2", "c3", "c4")
_OME_STEPS = ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ", "TimeIncrement")


def spacing_of(tiff: Any, axes: str) -> Spacing:
    page = tiff.pages.first
    fields = _ome_fields(tiff.ome_metadata) if tiff.is_ome else _imagej_fields(tiff, axes)
    is_default = page.resolution == (1, 1) and page.resolutionunit == RESUNIT.NONE and "unit" not in fields
    is_stated = _X_RESOLUTION in page.tags and min(page.resolution) > 0 and not is_default
    unit = page.resolutionunit if page.resolutionunit in list(RESUNIT) else RESUNIT.NONE
    return Spacing(fields, page.resolution if is_stated else None, int(unit))


def _imagej_fields(tiff: Any, axes: str) -> dict[str, Any]:
    """People give tifffile's own description the same fields."""
    stated = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
    fields = {name: stated[name] for name in _IMAGEJ_STEPS if isinstance(stated.get(name), int | float)}
    if "unit" in stated and SLICES in axes:
        fields.setdefault("spacing", 1.0)  # ImageJ leaves it out then.
    return fields | {name: stated[name] for name in _IMAGEJ_WORDS if name in stated}


def _ome_fields(xml: str) -> dict[str, Any]:
    try:
        pixels = next(ElementTree.fromstring(xml).iterfind(".//{*}Pixels"))
    except (ElementTree.ParseError, StopIteration):
        return {}
    fields: dict[str, Any] = {name: float(pixels.attrib[name]) for name in _OME_STEPS if name in pixels.attrib}
    fields |= {unit: pixels.attrib[unit] for name in _OME_STEPS if (unit := f"{name}Unit") in pixels.attrib}
    names = [channel.get("Name") for channel in pixels.iterfind("{*}Channel")]
    return fields | ({"Channel": {"Name": names}} if names and all(names) else {})
