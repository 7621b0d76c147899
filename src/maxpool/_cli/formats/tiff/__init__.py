"""TIFF in and out, through tifffile. Importing this package imports it, or says how to get it."""

import logging

from ...._core.errors import missing_extra

try:
    import imagecodecs  # noqa: F401  Without it, tifffile would fail only on meeting LZW or JPEG.

    from .reading import read_tiff
    from .writing import gdal_tags, write_tiff
except ModuleNotFoundError as error:
    raise missing_extra("reading or writing a TIFF", "tifffile imagecodecs", "image") from error

# It logs the damage that it steps over. Where that would lose cells, `pages` refuses the file.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

__all__ = ["gdal_tags", "read_tiff", "write_tiff"]
