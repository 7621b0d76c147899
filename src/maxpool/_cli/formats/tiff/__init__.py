"""TIFF in and out, through tifffile."""

import logging

import imagecodecs  # noqa: F401  Without it, tifffile would fail only on meeting LZW or JPEG.

# tifffile logs the damage that it steps over. Where that would lose cells, `pages` refuses the file.
logging.getLogger("tifffile").addHandler(logging.NullHandler())
