"""An image's cells at their own depth. What Pillow would quietly drop or change is refused, or put right."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, ImageSequence, TiffImagePlugin, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from ...._core.errors import PoolingError
from .streams import without_descriptor

MOST_PIXELS = 170_000_000

_FORMATS = ["PNG", "TIFF", "JPEG", "BMP", "GIF", "WEBP", "PPM"]
_MODES = {"1", "L", "LA", "P", "PA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F"}
_USE_NPY = "read it with another library, such as tifffile or OpenCV, and save it as .npy"

# ModelPixelScale, ModelTiepoint, ModelTransformation, GeoKeyDirectory and GDAL's no-data value.
_GEO_TAGS = {33550, 33922, 34264, 34735, 42113}
_REDUCED_COPY = 1
_PREMULTIPLIED = 1
_SAMPLE_KINDS = {1: "u", 2: "i", 3: "f"}


def read_image(file: IO[bytes], notes: list[str]) -> tuple[NDArray[Any], bytes | None]:
    """The cells, (H, W) or (H, W, C), and the colour profile."""
    head = file.read(1024)
    file.seek(0)
    try:
        with warnings.catch_warnings(), _without_libtiff_remarks():
            warnings.simplefilter("ignore")  # Pillow's remarks on metadata, and on a size that we check ourselves.
            with Image.open(without_descriptor(file), formats=_FORMATS) as image:
                if isinstance(image, TiffImageFile):
                    _check_tiff(image, os.fstat(file.fileno()).st_size, notes)
                _check(image, head, notes)
                return _cells(image, notes), image.info.get("icc_profile")
    except PoolingError:
        raise
    except Image.DecompressionBombError:
        raise _too_large() from None
    except UnidentifiedImageError:
        raise PoolingError(
            f"the image is truncated or damaged, or has cells that Pillow cannot read, such as float64; {_USE_NPY}"
        ) from None
    except (OSError, ValueError, TypeError, SyntaxError, EOFError, LookupError) as error:
        raise PoolingError(f"the image is truncated or damaged ({error}); save or copy it again") from None


@contextmanager
def _without_libtiff_remarks() -> Iterator[None]:
    """libtiff writes straight to the process's standard error, about a failure that Pillow then raises too."""
    with ExitStack() as restore:
        if sys.__stderr__ is not None:  # Else descriptor 2 may be the image itself.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                original = os.dup(2)
                restore.callback(os.close, original)
                restore.callback(os.dup2, original, 2)
                os.dup2(nowhere.fileno(), 2)
        yield


def _check(image: Image.Image, head: bytes, notes: list[str]) -> None:
    if image.width * image.height > MOST_PIXELS:
        raise _too_large()
    if image.mode not in _MODES:
        raise PoolingError(f"its colours are {image.mode}, which no output could keep; convert it to RGB first")
    top = _largest_value(image, head)
    if top > 255 and len(image.getbands()) > 1:
        raise PoolingError(f"it has {top.bit_length()}-bit colour, which Pillow would cut to 8 bits; {_USE_NPY}")
    if (
        top not in (255, 65535)
        and image.mode not in ("1", "P", "PA", "F")
        and not (image.format == "TIFF" and top > 255)
    ):
        notes.append(f"its values, 0 to {top} in the file, are stretched to {255 if top < 255 else 65535}")
    if (frames := getattr(image, "n_frames", 1)) > 1:
        if not (image.format == "MPO" or _has_only_overviews(image)):
            raise PoolingError(f"it has {frames} pages or frames, and all but the first would be lost; {_USE_NPY}")
        notes.append("read the main picture, and skipped the previews stored with it")


def _too_large() -> PoolingError:
    return PoolingError(f"an image may have at most {MOST_PIXELS:,} pixels, and a .npy file any number; {_USE_NPY}")


def _largest_value(image: Image.Image, head: bytes) -> int:
    """What a sample in the file can hold, which Pillow's mode does not tell."""
    if isinstance(image, TiffImageFile):
        return (1 << int(max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (1,))))) - 1
    if image.format == "PNG":
        return (1 << head[24]) - 1
    if image.format == "PPM" and image.mode not in ("1", "F"):
        return int(re.sub(rb"#.*", b"", head).split()[3])
    return 255


def _has_only_overviews(image: Image.Image) -> bool:
    if not isinstance(image, TiffImageFile):
        return False
    reduced = [
        bool(image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & _REDUCED_COPY) for _ in ImageSequence.Iterator(image)
    ]
    image.seek(0)
    return not reduced[0] and all(reduced[1:])


def _check_tiff(image: TiffImageFile, file_size: int, notes: list[str]) -> None:
    tags = image.tag_v2
    bands = tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1)
    if bands > len(image.getbands()):
        raise PoolingError(f"it has {bands} bands, and Pillow would keep {len(image.getbands())}; {_USE_NPY}")
    if _PREMULTIPLIED in tags.get(TiffImagePlugin.EXTRASAMPLES, ()):
        raise PoolingError(f"its colours are multiplied by alpha, which Pillow would undo with rounding; {_USE_NPY}")
    starts = tags.get(TiffImagePlugin.STRIPOFFSETS) or tags.get(TiffImagePlugin.TILEOFFSETS, ())
    sizes = tags.get(TiffImagePlugin.STRIPBYTECOUNTS) or tags.get(TiffImagePlugin.TILEBYTECOUNTS, ())
    if (end := max(map(sum, zip(starts, sizes, strict=False)), default=0)) > file_size:
        raise PoolingError(f"the image is truncated: it ends at byte {file_size} of {end}; save or copy it again")
    if _GEO_TAGS & set(tags):
        notes.append("its georeferencing is not carried over, and a no-data value is pooled like any other")


def _cells(image: Image.Image, notes: list[str]) -> NDArray[Any]:
    is_swapped = _is_read_in_the_wrong_byte_order(image)
    dtype = _tiff_dtype(image) if isinstance(image, TiffImageFile) else None
    if image.mode == "I" and image.format in ("PNG", "PPM"):
        dtype = np.dtype(np.uint16)
    if image.getexif().get(ExifTags.Base.Orientation, 1) in range(2, 9):
        notes.append("turned upright, as its EXIF orientation says")
        image = ImageOps.exif_transpose(image)
    if image.mode in ("P", "PA"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        notes.append(f"it has a palette: its {image.mode} colours are pooled, not their numbers in the palette")
    elif "transparency" in image.info and image.mode in ("L", "RGB"):
        image = image.convert(image.mode + "A")
        notes.append("its transparent colour has become an alpha channel")
    elif "transparency" in image.info and image.mode != "RGBA":
        notes.append("its transparent value is pooled like any other, and not marked in the result")
    cells = np.asarray(image)
    cells = cells.astype(dtype or cells.dtype.newbyteorder("="), copy=False)
    return cells.byteswap() if is_swapped else cells


def _tiff_dtype(image: TiffImageFile) -> np.dtype[Any] | None:
    """Pillow reads int8 as uint8, and int16 and uint32 as int32."""
    bits = image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (1,))[0]
    kind = _SAMPLE_KINDS[image.tag_v2.get(TiffImagePlugin.SAMPLEFORMAT, (1,))[0]]
    return np.dtype(f"{kind}{bits // 8}") if bits in (8, 16, 32) else None


def _is_read_in_the_wrong_byte_order(image: Image.Image) -> bool:
    """libtiff decompresses to native order, and Pillow then reads these three types as big-endian all the same."""
    if not isinstance(image, TiffImageFile) or sys.byteorder == "big":
        return False
    codec, _, _, arguments = image.tile[0]
    return codec == "libtiff" and isinstance(arguments, tuple) and arguments[0] in ("I;16BS", "I;32BS", "F;32BF")
