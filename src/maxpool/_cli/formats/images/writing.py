"""Saves cells as an image of their own depth, or of one that holds every value exactly."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...._core.errors import PoolingError
from ..metadata import Metadata
from ..narrowing import holds, stored_as


class _Format(NamedTuple):
    grey_types: tuple[str, ...]
    colour_channels: tuple[int, ...]
    """Colour is always uint8."""
    longest_side: int = 2**31 - 1
    options: tuple[tuple[str, object], ...] = ()


_FORMATS = {
    "PNG": _Format(("uint8", "uint16", "bool"), (2, 3, 4)),
    "BMP": _Format(("uint8", "bool"), (3,)),
    "PPM": _Format(("uint8", "uint16", "bool"), (3,)),
    "WEBP": _Format((), (3, 4), 16383, (("lossless", True), ("exact", True))),
    "JPEG": _Format(("uint8",), (3,), 65500, (("quality", 95), ("subsampling", 0))),
}
_WITH_PALETTES = ("PNG", "BMP")


def check_image(name: str, shape: tuple[int, ...]) -> None:
    """Refuse an (H, W) or (H, W, C) shape that the format cannot hold."""
    format = _FORMATS[name]
    if not (shape[2] in format.colour_channels if len(shape) == 3 else format.grey_types):
        raise PoolingError(
            f"{name} cannot hold {f'{shape[2]} channels' if shape[2:] else 'grey'}; save to .tif or .npy"
        )
    if max(shape[:2]) > format.longest_side:
        raise PoolingError(f"{name} cannot hold more than {format.longest_side} pixels a side; save to .png or .npy")


def write_image(path: Path, name: str, cells: NDArray[Any], metadata: Metadata, notes: list[str]) -> None:
    format = _FORMATS[name]
    stored = _exactly(cells, format.grey_types if cells.ndim == 2 else ("uint8",), name)
    notes += stored_as(cells.dtype, stored.dtype)
    if name == "JPEG":
        notes.append("JPEG keeps the values only roughly; .png keeps them exactly")
    if metadata.style and metadata.style.is_premultiplied:
        notes.append(f"its colours are multiplied by alpha, which {name} cannot say; .tif can")
    options: dict[str, Any] = dict(format.options)
    if metadata.colour_profile:
        options["icc_profile"] = metadata.colour_profile
    if name == "PPM" and stored.dtype == np.uint16:
        stored = stored.astype(np.int32)  # Older Pillows write 16 bits only from this type.
    image = Image.fromarray(np.ascontiguousarray(stored))
    if metadata.palette is not None and image.mode == "L" and name in _WITH_PALETTES:
        # A short palette would make Pillow cut the numbers to fewer bits.
        palette = np.pad(
            metadata.palette[:256] >> 8, ((0, max(int(stored.max()) + 1 - len(metadata.palette), 0)), (0, 0))
        )
        image.putpalette(palette[:, :3].astype(np.uint8).tobytes())
        if (palette[:, 3] < 255).any():
            options["transparency"] = palette[:, 3].astype(np.uint8).tobytes()
    elif metadata.palette is not None:
        notes.append(f"{name} cannot hold the palette of these classes, so their numbers are stored as grey")
    # Given a file, Pillow's encoders would ignore a short write.
    image.save(encoded := io.BytesIO(), name, **options)
    path.write_bytes(encoded.getbuffer())


def _exactly(cells: NDArray[Any], dtypes: tuple[str, ...], name: str) -> NDArray[Any]:
    if cells.dtype.name in dtypes:
        return cells
    for dtype in dtypes:
        if holds(dtype, cells):
            return cells.astype(dtype)
    raise PoolingError(
        f"{name} cannot hold this {cells.dtype} result, which runs from {cells.min()} to {cells.max()}: "
        f"it takes {'grey' if cells.ndim == 2 else 'colour'} as {', '.join(dtypes)}; save to .tif or .npy"
    )
