"""A TIFF of any size: its tags are read at once, and its cells on demand."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile

from ...._arrays.slabs import Readable
from ...._core.errors import PoolingError
from ...._cpu import get_num_threads
from ..arrays import RawArray, transposed
from ..errors import refusing_damage
from ..metadata import BANDS, COLOURS, COLUMNS, OTHER, ROWS, SLICES, Metadata, image_order
from ..sidefiles import needs_gdal
from ..source import Input, Source
from .descriptions import info_of, named_axes
from .pages import Stack, find_stack
from .pictures import upright, with_colours, with_shown_greys
from .segments import segmented_cells
from .writing import GDAL_METADATA, GDAL_NODATA, GEOREFERENCING

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE, PHOTOMETRIC.MASK)
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


def read_tiff(input: Input) -> Source:
    with refusing_damage():
        tiff = TiffFile(input.file, name=Path(input.name).name, _multifile=False)
        stack = find_stack(tiff, input.notes)
        page = stack.first
        is_geotiff = any(code in page.tags for code in GEOREFERENCING)
        if _needs_pillow(page) and not (is_geotiff or needs_gdal(input.path)):
            from ..images import read_image

            return read_image(input, ("TIFF",))
        _check(page)
        if page.photometric == PHOTOMETRIC.PALETTE and page.dtype == bool:
            page.dtype = np.dtype(np.uint8)  # Two classes are still numbers.
        source = _stored(tiff, stack, input)
        if is_geotiff or source.metadata.is_for_gdal:
            return source
        # ImageJ and OME files hold measurements, whose lookup tables are only for display.
        is_picture = not (tiff.is_ome or tiff.is_imagej or BANDS in (source.axes or ""))
        if is_picture and source.metadata.palette is None:
            source = with_shown_greys(source, page, input.notes)
        elif is_picture and not input.choices.wants_classes:
            source = with_colours(source, input)
        return upright(source, page, input.notes)


def _needs_pillow(page: Any) -> bool:
    """tifffile gives YCbCr as it is stored, and decodes faxes only since 2026, with NumPy 2."""
    is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG
    return bool(is_ycbcr) or page.compression not in TIFF.DECOMPRESSORS


def _check(page: Any) -> None:
    if page.photometric not in (*_GREY, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        colours = "CMYK" if page.photometric == PHOTOMETRIC.SEPARATED else getattr(page.photometric, "name", "unknown")
        raise PoolingError(f"its colours are {colours}, which no output could keep; convert it to RGB first")
    if page.dtype is None or page.dtype.kind not in "biuf":
        raise PoolingError(f"its samples are {page.dtype or 'of no known type'}; only real numbers can be pooled")


def _stored(tiff: Any, stack: Stack, input: Input) -> Source:
    """The numbers as they are stored, with colours last and other bands ahead of the rows."""
    page = stack.first
    samples = COLOURS if _has_colours(page) else BANDS
    cells, metadata = _through_gdal(tiff, stack, input)
    letters = ROWS + COLUMNS + samples
    if cells is None:
        cells = _through_tifffile(tiff, stack, input)
        letters = named_axes(tiff, cells.shape, stack.axes + samples + SLICES + ROWS + COLUMNS + samples)
    dims = image_order(cells.shape, letters)
    axes = "".join(letters[dim] for dim in dims)
    info = info_of(tiff, page, axes)
    if "spacing" in info.fields and SLICES not in axes:
        axes = SLICES.join(axes.rsplit(OTHER, 1))
    metadata = metadata._replace(tiff=info, palette=_palette(page), colour_profile=page.iccprofile)
    return Source(transposed(cells, dims), axes, metadata)


def _has_colours(page: Any) -> bool:
    """Whether its samples are grey and alpha, RGB or RGBA."""
    count, are_alpha = int(page.samplesperpixel), [kind in _ALPHA for kind in page.extrasamples]
    return count == 2 and any(are_alpha) if page.photometric in _GREY else count == 3 or (count == 4 and all(are_alpha))


def _through_gdal(tiff: Any, stack: Stack, input: Input) -> tuple[Readable | None, Metadata]:
    """What GDAL knows of a file that is meant for it. It sees only the first plane, so a stack's cells are left."""
    page = stack.first
    has_mask = any(series.keyframe.is_mask for series in tiff.series) and not page.is_mask
    is_for_gdal = has_mask or any(code in page.tags for code in (*GEOREFERENCING, GDAL_METADATA))
    nodata = _stated_nodata(page)
    if not (is_for_gdal or needs_gdal(input.path) or (nodata is not None and find_spec("rasterio"))):
        return None, Metadata(input.usable_nodata(nodata, page.dtype))
    from .. import gdal

    if page.offset != tiff.pages.first.offset:
        raise PoolingError("a preview comes before the raster, and GDAL would read that; save the raster by itself")
    dataset, metadata = gdal.opened(input, page.dtype, nodata)
    if not stack.shape and page.imagedepth == 1:
        return gdal.masked(gdal.cells_of(dataset, page.dtype, input), dataset, metadata, input), metadata
    if metadata.mask and input.choices.marks_missing:
        raise PoolingError("it has several pages and a mask; save each page as a file, or use --nodata none")
    return None, metadata


def _stated_nodata(page: Any) -> float | None:
    text = str(page.tags.valueof(GDAL_NODATA)).replace(",", ".")
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return None


def _through_tifffile(tiff: Any, stack: Stack, input: Input) -> Readable:
    if stack.data_offset is None:
        return segmented_cells(tiff, stack, input.cleanup.enter_context(ThreadPoolExecutor(get_num_threads())))
    input.file.seek(stack.data_offset)
    return RawArray(input.file, (*stack.shape, *stack.first.shaped), stack.first.dtype.newbyteorder(tiff.byteorder))


def _palette(page: Any) -> NDArray[np.uint16] | None:
    if page.colormap is None or not (page.photometric == PHOTOMETRIC.PALETTE or page.is_imagej):
        return None
    colours = page.colormap.T.astype(np.uint16)
    # Some programs leave out the low byte, and viewers know that.
    return np.pad(colours * np.uint16(257 if colours.max() < 256 else 1), ((0, 0), (0, 1)), constant_values=65535)
