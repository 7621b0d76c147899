"""An image's cells at their own depth. What Pillow would quietly drop or change is refused, or put right."""

from __future__ import annotations

import io
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from ...._arrays.slabs import Cells
from ...._core.errors import PoolingError
from ..faults import damaged, refusing_damage
from ..metadata import COLOURS, COLUMNS, ROWS, Metadata
from ..sidefiles import needs_gdal
from ..source import Reading, Source

MOST_PIXELS = 170_000_000

_MOST_PIXELS_IN_A_BYTE = {"PNG": 8 * 1032, "JPEG": 1024, "PPM": 8, "GIF": 4096, "BMP": 4096}
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "PPM")
_JPEG_END = b"\xff\xd9"
_MODES = {"1", "L", "LA", "P", "RGB", "RGBA", "I", "I;16", "F"}
_USE_TIFF = "read it with another library, such as OpenCV, and save it as .tif or .npy"
_TOO_LARGE = f"such an image may have at most {MOST_PIXELS:,} pixels, and a TIFF far more; {_USE_TIFF}"


def read_image(reading: Reading, formats: tuple[str, ...] = _FORMATS) -> Source:
    size = reading.file.seek(0, io.SEEK_END)
    with refusing_damage(), _opened(reading, formats) as image:
        top = _largest_value(image)
        _check(image, size, top, reading.notes)
        if image.format == "TIFF":  # Given a descriptor, libtiff maps the file, and dies if that shrinks.
            reading.file.seek(0)
            image.fp = io.BytesIO(reading.file.read())
        _check_rows(image, reading.file)
        cells, metadata = _cells(image, top, reading)
    return Source(cells, (ROWS + COLUMNS + COLOURS)[: len(cells.shape)], metadata)


def _opened(reading: Reading, formats: tuple[str, ...]) -> ImageFile.ImageFile:
    try:
        return Image.open(reading.file, formats=formats)
    except Image.DecompressionBombError:
        raise PoolingError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise damaged("its header cannot be read") from None


def _cells(image: Image.Image, top: int, reading: Reading) -> tuple[Cells, Metadata]:
    """A raster's stored numbers, or a picture as a viewer shows it."""
    profile, full = image.info.get("icc_profile"), 255 if top <= 255 else 65535
    if needs_gdal(reading.path):
        from .. import gdal

        cells = _array(image)
        metadata = gdal.metadata_of(dataset := gdal.opened(reading), cells.dtype, reading)
        if metadata.is_for_gdal or (metadata.facts() and "transparency" not in image.info):
            cells = cells if top == full else np.rint(cells * (top / full)).astype(cells.dtype)
            metadata = metadata._replace(palette=_palette(image), colour_profile=profile)
            return gdal.masked(cells, dataset, metadata, reading), metadata
    if top != full:
        reading.notes.append(f"its values, 0 to {top} in the file, are stretched to {full}")
    if image.getexif().get(ExifTags.Base.Orientation, 1) in range(2, 9):
        reading.notes.append("turned upright, as its EXIF orientation says")
        image = ImageOps.exif_transpose(image)
    if image.mode == "P" and reading.choices.wants_classes:
        return _array(image), Metadata(palette=_palette(image), colour_profile=profile)
    return _colours(image, top, reading.notes), Metadata(colour_profile=profile)


def _largest_value(image: ImageFile.ImageFile) -> int:
    """What a sample in the file can hold. Pillow's mode does not tell, but what it asks of its decoder does."""
    if image.format not in ("PNG", "PPM") or image.mode in ("1", "P", "F"):
        return 255
    layout = image.tile[0][3]
    if isinstance(layout, tuple) and image.tile[0][0] != "raw":
        return int(layout[1])
    return next(((1 << bits) - 1 for bits in (16, 4, 2) if f";{bits}" in str(layout)), 255)


def _check(image: Image.Image, size: int, top: int, notes: list[str]) -> None:
    if image.width * image.height > MOST_PIXELS:
        raise PoolingError(_TOO_LARGE)
    if image.width * image.height > size * _MOST_PIXELS_IN_A_BYTE.get(image.format or "", MOST_PIXELS):
        raise damaged(f"{size:,} bytes cannot hold {image.width}x{image.height} pixels")
    if image.mode not in _MODES:
        raise PoolingError(f"its colours are {image.mode}, which no output could keep; convert it to RGB first")
    if top > 255 and len(image.getbands()) > 1:
        raise PoolingError(f"it has {top.bit_length()}-bit colour, which Pillow would cut to 8 bits; {_USE_TIFF}")
    if (frames := getattr(image, "n_frames", 1)) > 1:
        if image.format != "MPO":
            raise PoolingError(f"it has {frames} pages or frames, and all but the first would be lost; {_USE_TIFF}")
        notes.append("read the main picture, and skipped the previews stored with it")


def _check_rows(image: Image.Image, file: IO[bytes]) -> None:
    """Where the data ends early, a PNG stays black and a JPEG grey. A whole image is the same with another filler."""
    corner = np.asarray(image.crop((image.width - 1, image.height - 1, image.width, image.height)))
    file.seek(0)
    if image.format == "PNG" and (image.info.get("interlace") or not corner.any()):
        again = Image.open(file)
        again.im = Image.new(again.mode, again.size, 1).im
    elif image.format == "JPEG" and (corner == 128).all():
        again = Image.open(io.BytesIO(file.read().removesuffix(_JPEG_END) + b"filler" * 99 + _JPEG_END))
    else:
        return
    if again.tobytes() != image.tobytes():
        raise damaged("its data ends before its last row")


def _palette(image: Image.Image) -> NDArray[np.uint16] | None:
    if image.mode != "P":
        return None
    image.apply_transparency()
    return np.array(image.getpalette("RGBA"), np.uint16).reshape(-1, 4) * np.uint16(257)


def _colours(image: Image.Image, top: int, notes: list[str]) -> NDArray[Any]:
    if image.mode == "P":
        notes.append("it has a palette: its colours are pooled; --classes pools their numbers in the palette")
        return _array(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    if (transparent := image.info.get("transparency")) is None or image.mode in ("LA", "RGBA"):
        return _array(image)
    notes.append("its transparent colour has become an alpha channel")
    if image.mode == "L" and transparent <= top:  # Pillow stretches the cells, but not this value.
        transparent = transparent * 255 // top
    cells = np.atleast_3d(_array(image.convert("L") if image.mode == "1" else image))
    return np.dstack([cells, (cells != transparent).any(-1) * ~cells.dtype.type(0)])


def _array(image: Image.Image) -> NDArray[Any]:
    cells = np.asarray(image)
    return cells.astype(np.uint16 if image.mode == "I" else cells.dtype.newbyteorder("="), copy=False)
