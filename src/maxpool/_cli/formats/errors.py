"""What can go wrong with a file of any format, and how it is reported."""

import errno
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from ..._atomic import naming
from ..._core.errors import Message, PoolingError, missing_extra

# For each optional library: what needs it, what to install, and the extra that has it.
_EXTRAS = {
    "PIL": ("reading or writing an image", "pillow", "image"),
    "tifffile": ("reading or writing a TIFF", "tifffile imagecodecs", "image"),
    "imagecodecs": ("reading or writing a TIFF", "tifffile imagecodecs", "image"),
    "rasterio": ("a raster with georeferencing, a mask or a scale", "rasterio", "geo"),
}


@contextmanager
def about(name: str) -> Iterator[None]:
    """Put the name of the user's file into whatever the block raises, or say how to get a library that it lacks."""
    try:
        with naming(name):
            yield
    except ModuleNotFoundError as error:
        raise (missing_extra(*_EXTRAS[error.name]) if error.name in _EXTRAS else error) from None
    except PoolingError as error:
        raise PoolingError(Message("of_file", "{name}: {reason}", name=name, reason=error)) from None


def damaged(cause: object, kind: str = "image") -> PoolingError:
    text = "the {kind} is truncated or damaged ({cause}); save or copy it again"
    return PoolingError(Message(f"damaged_{kind}", text, kind=kind, cause=cause))


@contextmanager
def refusing_damage(kind: str = "image") -> Iterator[None]:
    """A damaged file can raise nearly anything, in a library or in its codecs, whose warnings are about metadata."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (PoolingError, ImportError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # The operating system's own error, such as a full disk.
        raise damaged(error.__cause__ or error, kind) from None
