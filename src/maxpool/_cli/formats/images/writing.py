"""Saves cells as an image of their own depth, or of one that holds every value exactly."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, TiffImagePlugin

from ...._core.errors import PoolingError
from .streams import without_descriptor


class _Format(NamedTuple):
    grey_types: tuple[str, ...]
    colour_channels: tuple[int, ...]
    """Colour is always uint8."""
    longest_side: int = 2**31 - 1
    options: tuple[tuple[str, object], ...] = ()


_FORMATS = {
    "PNG": _Format(("uint8", "uint16", "bool"), (2, 3, 4)),
    "TIFF": _Format(("uint8", "uint16", "int32", "float32", "int8", "int16", "bool"), (2, 3, 4)),
    "BMP": _Format(("uint8", "bool"), (3,)),
    "PPM": _Format(("uint8", "uint16", "bool"), (3,)),
    "WEBP": _Format((), (3, 4), 16383, (("lossless", True), ("exact", True))),
    "JPEG": _Format(("uint8",), (3,), 65500, (("quality", 95), ("subsampling", 0))),
}
_SIGNED = 2


def check_image(name: str, shape: tuple[int, ...]) -> None:
    """Refuse an (H, W) or (H, W, C) shape that the format cannot hold."""
    format = _FORMATS[name]
    if not (shape[2] in format.colour_channels if len(shape) == 3 else format.grey_types):
        raise PoolingError(
            f"{name} cannot hold {f'{shape[2]} channels' if shape[2:] else 'grey'}; save to .png or .npy"
        )
    if max(shape[:2]) > format.longest_side:
        raise PoolingError(f"{name} cannot hold more than {format.longest_side} pixels a side; save to .png or .npy")


def write_image(path: Path, name: str, cells: NDArray[Any], colour_profile: bytes | None, notes: list[str]) -> None:
    format = _FORMATS[name]
    stored = _exactly(cells, format.grey_types if cells.ndim == 2 else ("uint8",), name)
    if stored.dtype != cells.dtype:
        notes.append(f"the {cells.dtype} result is stored as {stored.dtype}, which holds each of its values")
    if name == "JPEG":
        notes.append("JPEG keeps the values only roughly; .png keeps them exactly")
    options: dict[str, Any] = dict(format.options)
    if colour_profile:
        options["icc_profile"] = colour_profile
    if stored.dtype in (np.int8, np.int16):
        # Pillow has no such modes, but writes the same bits under the tag that makes them signed.
        stored, options["tiffinfo"] = stored.view(f"u{stored.itemsize}"), {TiffImagePlugin.SAMPLEFORMAT: _SIGNED}
    if name == "PPM" and stored.dtype == np.uint16:
        stored = stored.astype(np.int32)  # Older Pillows write 16 bits only from this type.
    with path.open("wb") as file:
        Image.fromarray(np.ascontiguousarray(stored)).save(without_descriptor(file), name, **options)


def _exactly(cells: NDArray[Any], dtypes: tuple[str, ...], name: str) -> NDArray[Any]:
    if cells.dtype.name in dtypes:
        return cells
    for dtype in dtypes:
        with np.errstate(invalid="ignore", over="ignore"):
            stored = cells.astype(dtype)
            restored = stored.astype(cells.dtype)
        # The signs tell -0.0 from 0, and catch an integer that wraps around on the way there and again on the way back.
        if np.array_equal(restored, cells, equal_nan=True) and np.array_equal(np.signbit(stored), np.signbit(cells)):
            return stored
    raise PoolingError(
        f"{name} cannot hold this {cells.dtype} result, which runs from {cells.min()} to {cells.max()}: "
        f"it takes {'grey' if cells.ndim == 2 else 'colour'} as {', '.join(dtypes)}; save to .npy"
    )
