"""What ImageJ, OME and tifffile say of a stack: its axes, its spacing, its calibration and how it is shown."""

import math
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from ...._core.errors import PoolingError
from ...._core.geometry import Shape
from ..metadata import BANDS, COLOURS, OTHER, SLICES, TiffInfo

_IMAGEJ_NUMBERS = ("spacing", "finterval", "cf", "c0", "c1", "c2", "c3", "c4", "min", "max")
_IMAGEJ_WORDS = ("unit", "yunit", "zunit", "tunit", "vunit", "mode")
_OME_STEPS = ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ", "TimeIncrement")
# ImageJ's calibration functions, by its numbers for them. Those below 4 are polynomials.
_CURVES: dict[int, Any] = {
    4: lambda x, a, b, *_: a * np.exp(b * x),
    5: lambda x, a, b, *_: a * x**b,
    6: lambda x, a, b, *_: a * np.log(b * x),
    7: lambda x, a, b, c, d, *_: d + (a - d) / (1 + (x / c) ** b),
    9: lambda x, a, b, c, *_: a + b * np.log(x - c),
    10: lambda x, a, b, c, d, *_: c * ((x - a) / (d - x)) ** (1 / b),
    11: lambda x, a, b, *_: a * np.exp(-b * x),
    13: lambda x, a, b, *_: -a * np.exp(-b * x),
}
_NO_CURVE, _OPTICAL_DENSITY = 20, 21


def info_of(tiff: Any, page: Any, axes: str) -> TiffInfo:
    fields = _ome_fields(tiff) if tiff.is_ome else _imagej_fields(tiff, axes)
    is_default = page.resolution == (1, 1) and page.resolutionunit == RESUNIT.NONE and "unit" not in fields
    return TiffInfo(
        page,
        "ome" if tiff.is_ome else "imagej" if tiff.is_imagej else None,
        fields,
        page.resolution if "XResolution" in page.tags and min(page.resolution) > 0 and not is_default else None,
        _is_reversed(fields, page),
        page.photometric == PHOTOMETRIC.MINISWHITE,
        EXTRASAMPLE.ASSOCALPHA in page.extrasamples,
    )


def named_axes(tiff: Any, shape: Shape, axes: str) -> str:
    """tifffile stores the last axes as a page, and three or four planes as colours, whatever they are called."""
    stated = (tiff.shaped_metadata or [{}])[0]
    named = [pair for pair in zip(stated.get("shape", ()), stated.get("axes", ""), strict=False) if pair[0] > 1]
    dims = [dim for dim, size in enumerate(shape) if size > 1]
    if [size for size, _ in named] != [shape[dim] for dim in dims] or "YX" not in "".join(name for _, name in named):
        return axes
    letters = [OTHER] * len(axes)
    for dim, (_, name) in zip(dims, named, strict=True):
        is_sample = axes[dim] in (BANDS, COLOURS) and name not in "TZYX"
        letters[dim] = axes[dim] if is_sample else name if name in "TZCYX" else BANDS if name == COLOURS else OTHER
    return "".join(letters)


def declared_planes(tiff: Any) -> float:
    """The most planes that the OME description could make tifffile allocate."""
    elements = [each.attrib for each in _ome(tiff).iter()]
    counts = (float(each.get(name, 0)) for each in elements for name in ("PlaneCount", "NumPlanes", "End"))
    return max(sum(counts), sum(math.prod(int(each.get(f"Size{axis}", 0)) for axis in "ZCT") for each in elements))


def _imagej_fields(tiff: Any, axes: str) -> dict[str, Any]:
    """People give tifffile's own description the same fields."""
    stated = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
    fields = {name: stated[name] for name in _IMAGEJ_NUMBERS if isinstance(stated.get(name), int | float)}
    if "unit" in stated and SLICES in axes:
        fields.setdefault("spacing", 1.0)  # ImageJ leaves it out then.
    return fields | {name: stated[name] for name in (*_IMAGEJ_WORDS, "LUTs", "Ranges") if name in stated}


def _is_reversed(fields: dict[str, Any], page: Any) -> bool:
    """Whether the calibration gives larger stored numbers the smaller values."""
    if (curve := fields.get("cf", _NO_CURVE)) in (_NO_CURVE, _OPTICAL_DENSITY):
        is_inverting = page.photometric == 0 if page.colormap is None else page.colormap[0, 0] > page.colormap[0, -1]
        return bool(curve == _OPTICAL_DENSITY and not is_inverting)
    terms = [fields.get(f"c{power}", 0) for power in range(5)]
    stored = np.arange(2.0 ** min(page.bitspersample, 16))
    with np.errstate(all="ignore"):
        steps = np.diff(_CURVES[curve](stored, *terms) if curve in _CURVES else np.polyval(terms[::-1], stored))
    steps = steps[np.isfinite(steps)]
    if (curve > 3 and curve not in _CURVES) or ((steps < 0).any() and (steps > 0).any()):
        raise PoolingError("its calibration both rises and falls; convert it to 32-bit in ImageJ, which applies that")
    return bool((steps < 0).any())


def _ome_fields(tiff: Any) -> dict[str, Any]:
    pixels = next(_ome(tiff).iterfind(".//{*}Pixels"), ElementTree.Element("Pixels"))
    fields: dict[str, Any] = {name: float(pixels.attrib[name]) for name in _OME_STEPS if name in pixels.attrib}
    fields |= {unit: pixels.attrib[unit] for name in _OME_STEPS if (unit := f"{name}Unit") in pixels.attrib}
    channels = [channel.attrib for channel in pixels.iterfind("{*}Channel")]
    # A page that was saved by itself may be of any channel.
    is_whole = len(channels) == tiff.series[0].sizes.get("channel", 1) <= len(tiff.pages)
    return fields | ({"Channel": channels} if is_whole else {})


def _ome(tiff: Any) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(tiff.ome_metadata)
    except ElementTree.ParseError:
        return ElementTree.Element("OME")
