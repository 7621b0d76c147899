"""An image's cells at their own depth. What Pillow would quietly drop or change is refused, or put right."""

from __future__ import annotations

import io
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from ...._core.errors import PoolingError
from ..metadata import COLOURS, COLUMNS, ROWS, Georeferencing, Metadata
from ..sidefiles import has_side_files, world_files
from ..source import Reading, Source, damaged
from .streams import without_descriptor

MOST_PIXELS = 170_000_000

_GDAL_DRIVERS = {"PNG": "PNG", "JPEG": "JPEG", "MPO": "JPEG", "BMP": "BMP", "GIF": "GIF", "WEBP": "WEBP", "PPM": "PNM"}
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "PPM")
_MODES = {"1", "L", "LA", "P", "RGB", "RGBA", "I", "I;16", "F"}
_FAULTS = (OSError, ValueError, TypeError, SyntaxError, EOFError, LookupError)
_USE_TIFF = "read it with another library, such as OpenCV, and save it as .tif or .npy"


def is_image(start: bytes) -> bool | None:
    """None if it starts as one and then goes astray, as a damaged image does, and a table under the heading BMI."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(start), formats=_FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except UnidentifiedImageError:
        return False
    except _FAULTS:
        return None


def read_image(reading: Reading, formats: tuple[str, ...] = _FORMATS) -> Source:
    try:
        # Pillow remarks on metadata, and on a size that is checked here.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(without_descriptor(reading.file), formats=formats) as image,
        ):
            top = _largest_value(image)
            _check(image, top, reading.notes)
            metadata = Metadata(
                georeferencing=_georeferencing(image, reading), colour_profile=image.info.get("icc_profile")
            )
            is_on_a_map = bool(metadata.georeferencing or (reading.path and world_files(reading.path)))
            shown = image if is_on_a_map else _upright(image, reading.notes)
            if image.mode == "P" and (is_on_a_map or reading.choices.wants_classes):
                cells, metadata = np.asarray(shown), metadata._replace(palette=_palette(shown))
            else:
                cells = _colours(shown, top, reading.notes)
    except PoolingError:
        raise
    except Image.DecompressionBombError:
        raise _too_large() from None
    except UnidentifiedImageError:
        raise damaged("its header cannot be read") from None
    except _FAULTS as error:
        raise damaged(error) from None
    return Source(cells, (ROWS + COLUMNS + COLOURS)[: cells.ndim], metadata)


def _largest_value(image: ImageFile.ImageFile) -> int:
    """What a sample in the file can hold. Pillow's mode does not tell, but what it asks of its decoder does."""
    if image.format not in ("PNG", "PPM") or image.mode in ("1", "P", "F"):
        return 255
    layout = image.tile[0][3]
    if isinstance(layout, tuple) and image.tile[0][0] != "raw":
        return int(layout[1])
    return next(((1 << bits) - 1 for bits in (16, 4, 2) if f";{bits}" in str(layout)), 255)


def _check(image: Image.Image, top: int, notes: list[str]) -> None:
    if image.width * image.height > MOST_PIXELS:
        raise _too_large()
    if image.mode not in _MODES:
        raise PoolingError(f"its colours are {image.mode}, which no output could keep; convert it to RGB first")
    if top > 255 and len(image.getbands()) > 1:
        raise PoolingError(f"it has {top.bit_length()}-bit colour, which Pillow would cut to 8 bits; {_USE_TIFF}")
    if top not in (255, 65535):
        notes.append(f"its values, 0 to {top} in the file, are stretched to {255 if top < 255 else 65535}")
    if (frames := getattr(image, "n_frames", 1)) > 1:
        if image.format != "MPO":
            raise PoolingError(f"it has {frames} pages or frames, and all but the first would be lost; {_USE_TIFF}")
        notes.append("read the main picture, and skipped the previews stored with it")


def _too_large() -> PoolingError:
    return PoolingError(f"such an image may have at most {MOST_PIXELS:,} pixels, and a TIFF any number; {_USE_TIFF}")


def _georeferencing(image: Image.Image, reading: Reading) -> Georeferencing | None:
    if not has_side_files(reading.path):
        return None
    try:
        from .. import gdal
    except ImportError as error:
        reading.notes.append(f"its georeferencing is not carried over: {error}")
        return None
    return gdal.georeferencing_of(gdal.opened(reading, _GDAL_DRIVERS.get(image.format or "", "GTiff")), reading)


def _upright(image: Image.Image, notes: list[str]) -> Image.Image:
    if image.getexif().get(ExifTags.Base.Orientation, 1) not in range(2, 9):
        return image
    notes.append("turned upright, as its EXIF orientation says")
    return ImageOps.exif_transpose(image)


def _palette(image: Image.Image) -> NDArray[np.uint16]:
    image.apply_transparency()
    return np.array(image.getpalette("RGBA"), np.uint16).reshape(-1, 4) * np.uint16(257)


def _colours(image: Image.Image, top: int, notes: list[str]) -> NDArray[Any]:
    transparent = image.info.get("transparency")
    if image.mode == "P":
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        notes.append("it has a palette: its colours are pooled; --classes pools their numbers in the palette")
    elif transparent is not None and image.mode in ("L", "RGB"):
        if image.mode == "L" and transparent <= top:  # Pillow stretches the cells, but not this value.
            image.info["transparency"] = transparent * 255 // top
        image = image.convert(image.mode + "A")
        notes.append("its transparent colour has become an alpha channel")
    elif transparent is not None and image.mode != "RGBA":
        notes.append("its transparent value is pooled like any other, and not marked in the result")
    cells = np.asarray(image)
    return cells.astype(np.uint16 if image.mode == "I" else cells.dtype.newbyteorder("="), copy=False)
