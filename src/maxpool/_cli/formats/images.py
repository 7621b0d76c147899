"""Images at their own depth, through Pillow. What it would quietly drop or change is refused, or put right."""

import io
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from ..._arrays.slabs import Readable
from ..._core.errors import PoolingError
from .errors import damaged, refusing_damage
from .metadata import COLOURS, COLUMNS, ROWS, Metadata
from .result import narrowed
from .sidefiles import needs_gdal
from .source import Input, Source

MOST_PIXELS = 170_000_000

_MOST_PIXELS_IN_A_BYTE = {"PNG": 8 * 1032, "JPEG": 1024, "PPM": 8, "GIF": 4096, "BMP": 4096}
_READABLE = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "PPM")
_JPEG_END = b"\xff\xd9"
_MODES = {"1", "L", "LA", "P", "RGB", "RGBA", "I", "I;16", "F"}
_USE_TIFF = "read it with another library, such as OpenCV, and save it as .tif or .npy"
_TOO_LARGE = f"such an image may have at most {MOST_PIXELS:,} pixels, and a TIFF far more; {_USE_TIFF}"


class _Format(NamedTuple):
    grey_types: tuple[str, ...]
    colour_channels: tuple[int, ...]  # Colour is always uint8.
    longest_side: int = 2**31 - 1
    options: tuple[tuple[str, object], ...] = ()


_FORMATS = {
    "PNG": _Format(("uint8", "uint16", "bool"), (2, 3, 4)),
    "BMP": _Format(("uint8", "bool"), (3,)),
    "PPM": _Format(("uint8", "uint16", "bool"), (3,)),
    "WEBP": _Format((), (3, 4), 16383, (("lossless", True), ("exact", True))),
    "JPEG": _Format(("uint8",), (3,), 65500, (("quality", 95), ("subsampling", 0))),
}


def read_image(input: Input, formats: tuple[str, ...] = _READABLE) -> Source:
    size = input.file.seek(0, io.SEEK_END)
    with refusing_damage(), _opened(input, formats) as image:
        top = _largest_value(image)
        _check(image, size, top, input.notes)
        if image.format == "TIFF":  # Given a descriptor, libtiff maps the file, and dies if that shrinks.
            input.file.seek(0)
            image.fp = io.BytesIO(input.file.read())
        _check_rows(image, input.file)
        cells, metadata = _cells(image, top, input)
    return Source(cells, (ROWS + COLUMNS + COLOURS)[: len(cells.shape)], metadata)


def _opened(input: Input, formats: tuple[str, ...]) -> ImageFile.ImageFile:
    try:
        return Image.open(input.file, formats=formats)
    except Image.DecompressionBombError:
        raise PoolingError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise damaged("its header cannot be read") from None


def _cells(image: Image.Image, top: int, input: Input) -> tuple[Readable, Metadata]:
    """A raster's stored numbers, or a picture as a viewer shows it."""
    profile, full = image.info.get("icc_profile"), 255 if top <= 255 else 65535
    if needs_gdal(input.path):
        from . import gdal

        cells = _array(image)
        dataset, metadata = gdal.opened(input, cells.dtype)
        if metadata.is_for_gdal or (metadata.facts() and "transparency" not in image.info):
            cells = cells if top == full else np.rint(cells * (top / full)).astype(cells.dtype)
            metadata = metadata._replace(palette=_palette(image), colour_profile=profile)
            return gdal.masked(cells, dataset, metadata, input), metadata
    if top != full:
        input.notes.append(f"its values, 0 to {top} in the file, are stretched to {full}")
    if image.getexif().get(ExifTags.Base.Orientation, 1) in range(2, 9):
        input.notes.append("turned upright, as its EXIF orientation says")
        image = ImageOps.exif_transpose(image)
    if image.mode == "P" and input.choices.wants_classes:
        return _array(image), Metadata(palette=_palette(image), colour_profile=profile)
    return _colours(image, top, input.notes), Metadata(colour_profile=profile)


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


def check_image(name: str, shape: list[int]) -> None:
    """Refuse an (H, W) or (H, W, C) shape that the format cannot hold."""
    format = _FORMATS[name]
    if not (shape[2] in format.colour_channels if len(shape) == 3 else format.grey_types):
        kind = f"{shape[2]} channels" if shape[2:] else "grey"
        raise PoolingError(f"{name} cannot hold {kind}; save to .tif or .npy")
    if max(shape[:2]) > format.longest_side:
        raise PoolingError(f"{name} cannot hold more than {format.longest_side} pixels a side; save to .png or .npy")


def write_image(path: Path, name: str, cells: NDArray[Any], metadata: Metadata, notes: list[str]) -> None:
    dtypes = _FORMATS[name].grey_types if cells.ndim == 2 else ("uint8",)
    if (dtype := narrowed(cells.dtype.name, dtypes, lambda: [cells], notes)) not in dtypes:
        cause = f"{name} cannot hold this {cells.dtype} result, which runs from {cells.min()} to {cells.max()}"
        raise PoolingError(f"{cause}, as {' or '.join(dtypes)}; save to .tif or .npy")
    if name == "JPEG":
        notes.append("JPEG keeps the values only roughly; .png keeps them exactly")
    if metadata.tiff.is_premultiplied:
        notes.append(f"its colours are multiplied by alpha, which {name} cannot say; .tif can")
    options: dict[str, Any] = dict(_FORMATS[name].options, icc_profile=metadata.colour_profile or b"")
    # Older Pillows write a PGM of 16 bits only from int32.
    image = Image.fromarray(np.ascontiguousarray(cells, "int32" if (name, dtype) == ("PPM", "uint16") else dtype))
    if metadata.palette is not None and image.mode == "L" and name in ("PNG", "BMP"):
        lacking = max(int(cells.max()) + 1 - len(metadata.palette), 0)  # Pillow would cut the numbers to fewer bits.
        palette = np.pad(metadata.palette[:256] >> 8, ((0, lacking), (0, 0))).astype(np.uint8)
        image.putpalette(palette[:, :3].tobytes())
        if (palette[:, 3] < 255).any():
            options["transparency"] = palette[:, 3].tobytes()
    elif metadata.palette is not None:
        notes.append(f"{name} cannot hold the palette of these classes, so their numbers are stored as grey")
    # Given a file, Pillow's encoders would ignore a short write.
    image.save(encoded := io.BytesIO(), name, **options)
    path.write_bytes(encoded.getbuffer())
