"""A TIFF of any size: its tags are read at once, and its cells on demand."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile

from ...._arrays.slabs import Box, Cells
from ...._core.errors import PoolingError, missing_extra
from ...._cpu import get_num_threads
from ..lazy import LazyArray, arranged
from ..metadata import BANDS, COLOURS, COLUMNS, OTHER, ROWS, SLICES, Metadata, TiffStyle, image_order
from ..naming import about
from ..sidefiles import has_side_files, world_files
from ..source import Reading, Source, damaged, usable_nodata
from ..stored import StoredArray
from ..watch import Watch
from .pages import Stack, find_stack
from .pictures import upright, with_colours, with_shown_greys
from .segments import Segments
from .spacing import spacing_of
from .tags import GDAL_METADATA, GDAL_NODATA, GEOREFERENCING, ICC_PROFILE

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE, PHOTOMETRIC.MASK)
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_LOSSLESS = (COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ZSTD, COMPRESSION.LZMA)


def read_tiff(reading: Reading) -> Source:
    with _refusing_damage():
        tiff = TiffFile(reading.file, name="input.tif", _multifile=False)  # A pipe's copy has no name.
        stack = find_stack(tiff, reading.notes)
        page = stack.first
        if _needs_pillow(page) and not _is_on_a_map(page, reading):
            from ..images import read_image

            return read_image(reading, ("TIFF",))
        _check(page)
        source = _stored(tiff, stack, reading)
        if source.metadata.georeferencing or _is_on_a_map(page, reading):
            return source
        if source.metadata.palette is None:
            source = with_shown_greys(source, page, reading.notes)
        elif not reading.choices.wants_classes:
            source = with_colours(source, reading.notes)
        return upright(source, page, reading.notes)


def _needs_pillow(page: Any) -> bool:
    """tifffile gives YCbCr as it is stored, and unpacks faxes only since 2026, with NumPy 2."""
    is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG
    return bool(is_ycbcr) or page.compression not in TIFF.DECOMPRESSORS


def _check(page: Any) -> None:
    if page.photometric not in (*_GREY, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        colours = "CMYK" if page.photometric == PHOTOMETRIC.SEPARATED else getattr(page.photometric, "name", "unknown")
        raise PoolingError(f"its colours are {colours}, which no output could keep; convert it to RGB first")
    if page.dtype is None or page.dtype.kind not in "biuf":
        raise PoolingError(f"its samples are {page.dtype or 'of no known type'}; only real numbers can be pooled")


def _is_on_a_map(page: Any, reading: Reading) -> bool:
    return any(code in page.tags for code in GEOREFERENCING) or bool(reading.path and world_files(reading.path))


def _stored(tiff: Any, stack: Stack, reading: Reading) -> Source:
    """The numbers as they are stored, with colours last and other bands ahead of the rows."""
    page = stack.first
    dtype = np.dtype(np.uint8) if page.photometric == PHOTOMETRIC.PALETTE and page.dtype == bool else page.dtype
    samples = COLOURS if _has_colours(page) else BANDS
    cells, metadata = _through_gdal(tiff, stack, dtype, reading)
    letters = samples + ROWS + COLUMNS
    if cells is None:
        cells = _through_tifffile(tiff, stack, reading)
        letters = stack.axes + samples + SLICES + ROWS + COLUMNS + samples
    dims = image_order(cells.shape, letters)
    axes = "".join(letters[dim] for dim in dims)
    spacing = spacing_of(tiff, axes)
    if "spacing" in spacing.fields and SLICES not in axes:
        axes = SLICES.join(axes.rsplit(OTHER, 1))
    metadata = metadata._replace(
        spacing=spacing,
        palette=_palette(page),
        colour_profile=page.tags.valueof(ICC_PROFILE),
        style=_style(tiff, page),
    )
    return Source(arranged(_guarded(cells, dtype, reading), dims), axes, metadata)


def _has_colours(page: Any) -> bool:
    """Whether its samples are grey and alpha, RGB or RGBA."""
    if page.photometric in _GREY:
        return page.samplesperpixel == 2 and any(kind in _ALPHA for kind in page.extrasamples)
    return page.samplesperpixel == 3 or (
        page.samplesperpixel == 4 and all(kind in _ALPHA for kind in page.extrasamples)
    )


def _through_gdal(tiff: Any, stack: Stack, dtype: np.dtype[Any], reading: Reading) -> tuple[Cells | None, Metadata]:
    """What GDAL knows of a file that is meant for it. It sees only the first plane, so a stack's cells are left."""
    page = stack.first
    has_mask = any(series.keyframe.is_mask for series in tiff.series) and not page.is_mask
    needs_gdal = any(code in page.tags for code in (*GEOREFERENCING, GDAL_METADATA)) or has_side_files(reading.path)
    stated = _stated_nodata(page)
    if not (needs_gdal or has_mask or stated is not None):
        return None, Metadata()
    try:
        from .. import gdal
    except ImportError as error:
        if has_mask and reading.choices.marks_missing:
            raise missing_extra("reading a raster's mask", "rasterio", "geo") from error
        if needs_gdal:
            reading.notes.append(f"its georeferencing and side files are not read: {error}")
        return None, Metadata(usable_nodata(stated, dtype, reading))
    if page.offset != tiff.pages.first.offset:
        raise PoolingError("a preview comes before the raster, and GDAL would read that; save the raster by itself")
    dataset = gdal.opened(reading, "GTiff")
    metadata = gdal.metadata_of(dataset, reading)
    # A side file's value goes before the tag's. But rasterio rounds a large integer, and hides one that does not fit.
    if metadata.nodata is not None and not (isinstance(stated, int) and float(str(stated)) == metadata.nodata):
        stated = metadata.nodata
    metadata = metadata._replace(nodata=usable_nodata(stated, dtype, reading))
    if not stack.shape and page.imagedepth == 1:
        return gdal.cells_of(dataset, dtype, metadata, reading), metadata
    if metadata.has_mask and reading.choices.marks_missing:
        raise PoolingError("it has several pages and a mask; save each page as a file, or use --nodata none")
    return None, metadata


def _stated_nodata(page: Any) -> float | None:
    text = str(page.tags.valueof(GDAL_NODATA)).replace(",", ".")
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return None


def _through_tifffile(tiff: Any, stack: Stack, reading: Reading) -> Cells:
    page = stack.first
    if stack.data_offset is None:
        threads = reading.cleanup.enter_context(ThreadPoolExecutor(get_num_threads()))
        segments = Segments(reading.file, stack, threads)
        return LazyArray(segments.shape, page.dtype, segments.read)
    reading.file.seek(stack.data_offset)
    dtype = page.dtype.newbyteorder(tiff.byteorder)
    return StoredArray(reading.file, reading.name, (*stack.shape, *page.shaped), dtype, fortran_order=False)


def _guarded(cells: Cells, dtype: np.dtype[Any], reading: Reading) -> Cells:
    """Whatever goes wrong in a later read is told as it would be now."""
    if isinstance(cells, StoredArray):
        return cells
    watch = Watch(reading.file)

    def read(box: Box) -> NDArray[Any]:
        with about(reading.name), watch, _refusing_damage():
            return cells[box].astype(dtype, copy=False)

    return LazyArray(cells.shape, dtype, read, cells.strides)


def _palette(page: Any) -> NDArray[np.uint16] | None:
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None:
        return None
    return np.pad(page.colormap.T.astype(np.uint16), ((0, 0), (0, 1)), constant_values=65535)


def _style(tiff: Any, page: Any) -> TiffStyle:
    compression = page.compression if page.compression in _LOSSLESS else COMPRESSION.ADOBE_DEFLATE
    return TiffStyle(
        "ome" if tiff.is_ome else "imagej" if tiff.is_imagej else None,
        None if compression == COMPRESSION.NONE else int(compression),
        page.predictor != 1,
        page.is_tiled,
        tiff.is_bigtiff,
        EXTRASAMPLE.ASSOCALPHA in page.extrasamples,
    )


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """A damaged tag or strip can raise nearly anything, in tifffile or in any of its codecs."""
    try:
        yield
    except (PoolingError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise damaged(error) from None
