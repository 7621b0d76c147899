"""Georeferencing and masks, through rasterio. Importing this module imports it, or says how to get it.

GDAL only ever reads the user's files. It reports a failed write late or never, so it writes to memory alone.
"""

from __future__ import annotations

import math
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

import numpy as np
from numpy.typing import NDArray

from ..._arrays.slabs import SLAB_CELLS, Box
from ..._core.errors import PoolingError, missing_extra
from ..._core.geometry import dense_strides
from ..._cpu import get_num_threads
from .lazy import LazyArray
from .metadata import Band, Georeferencing, Metadata
from .sidefiles import world_files
from .source import Reading, damaged

try:
    import rasterio
    from rasterio.control import GroundControlPoint
    from rasterio.crs import CRS
    from rasterio.enums import ColorInterp, Interleaving, MaskFlags
    from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
    from rasterio.rpc import RPC
    from rasterio.windows import Window
except ModuleNotFoundError as error:
    raise missing_extra("georeferencing", "rasterio", "geo") from error

LEAST_CACHE_BYTES = 2**26
"""Left to itself, GDAL would fill a twentieth of the machine's memory."""


def opened(reading: Reading, driver: str) -> Any:
    """The dataset, which stays open as long as the reading."""
    path = reading.path
    if path is None:
        path = Path(reading.cleanup.enter_context(tempfile.TemporaryDirectory()), "input")
        reading.file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(reading.file, copy)
    reading.cleanup.enter_context(rasterio.Env(GDAL_NUM_THREADS=get_num_threads()))
    with _quietly():
        # An absolute path is never taken for a URL.
        return reading.cleanup.enter_context(rasterio.open(path.absolute(), driver=driver))


def georeferencing_of(dataset: Any, reading: Reading) -> Georeferencing | None:
    points, points_crs = dataset.gcps
    crs = dataset.crs or points_crs
    place = Georeferencing(
        None if dataset.transform.is_identity and not dataset.crs else dataset.transform.to_gdal(),
        crs.to_wkt() if crs else None,
        points=tuple((point.row, point.col, point.x, point.y, point.z or 0) for point in points),
        rpcs=dataset.rpcs and dataset.rpcs.to_dict(),
    )
    if not place.transform and reading.path and (unread := world_files(reading.path)):
        reading.notes.append(
            f"its georeferencing is not carried over, as {unread[0]} is not a world file's six numbers"
        )
    return place if any(place) else None


def metadata_of(dataset: Any, reading: Reading) -> Metadata:
    if len(set(map(repr, dataset.nodatavals))) > 1 and reading.choices.marks_missing:
        raise PoolingError(f"its bands have the no-data values {dataset.nodatavals}; choose one with --nodata")
    flags = dataset.mask_flag_enums[0]
    bands = dataset.descriptions, dataset.scales, dataset.offsets, dataset.units, map(int, dataset.colorinterp)
    return Metadata(
        dataset.nodata,
        MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags,
        georeferencing_of(dataset, reading),
        tuple(map(Band, *bands)),
        tuple((key, value) for key, value in dataset.tags().items() if not key.startswith("TIFFTAG_")),
    )


def cells_of(dataset: Any, dtype: np.dtype[Any], metadata: Metadata, reading: Reading) -> LazyArray:
    """Bands, rows and columns."""
    is_interleaved = dataset.interleaving is Interleaving.pixel
    # Slabs are thinner than tiles, which must stay until the last slab that needs them.
    cached_cells = 2 * dataset.block_shapes[0][0] * dataset.width * (dataset.count if is_interleaved else 1)
    cache_bytes = max((cached_cells + SLAB_CELLS) * dtype.itemsize, LEAST_CACHE_BYTES)
    reading.cleanup.enter_context(rasterio.Env(GDAL_CACHEMAX=cache_bytes))
    # GDAL takes floats that are a few bits off the no-data value for it too.
    is_inexact = dtype.kind == "f" and metadata.nodata is not None and math.isfinite(metadata.nodata)
    needs_mask = reading.choices.marks_missing and (metadata.has_mask or is_inexact)

    def read(box: Box) -> NDArray[Any]:
        bands, window = list(range(box[0].start + 1, box[0].stop + 1)), Window.from_slices(*box[1:])
        with _quietly():
            cells: NDArray[Any] = dataset.read(bands, window=window).astype(dtype, copy=False)
            if not needs_mask:
                return cells
            is_missing = dataset.read_masks(bands, window=window) == 0
        if metadata.has_mask:
            return np.ma.MaskedArray(cells, is_missing)
        cells[is_missing] = metadata.nodata
        return cells

    shape = (dataset.count, dataset.height, dataset.width)
    return LazyArray(shape, dtype, read, dense_strides(shape, (1, 2, 0) if is_interleaved else (0, 1, 2)))


class Sample(NamedTuple):
    """A GeoTIFF of one pixel, whose tags say what a result's must."""

    tiff: bytes
    side_file: bytes | None
    """An .aux.xml file, for a CRS that the tags cannot hold."""


def sample_of(metadata: Metadata, count: int, photometric: str, notes: list[str]) -> Sample:
    place = metadata.georeferencing or Georeferencing(None)
    crs = _parsed(place.crs, notes)
    shape = {"width": 1, "height": 1, "count": count, "dtype": "uint8", "photometric": photometric}
    with _quietly(), rasterio.Env(), rasterio.MemoryFile() as memory:
        with memory.open(driver="GTiff", **shape) as dataset:
            if place.transform:
                dataset.transform = rasterio.Affine.from_gdal(*place.transform)
            if place.points and not place.transform:
                dataset.gcps = [GroundControlPoint(*point) for point in place.points], crs or CRS()
            elif crs:
                dataset.crs = crs
            if place.rpcs:
                dataset.rpcs = RPC(**place.rpcs)
            for key, value in metadata.tags:
                if key not in ("bidx", "ns"):  # rasterio's own arguments.
                    dataset.update_tags(**{key: value})
            if len(metadata.bands) == count:
                descriptions, dataset.scales, dataset.offsets, units, colours = zip(*metadata.bands, strict=True)
                dataset.descriptions, dataset.units = ([text or "" for text in each] for each in (descriptions, units))
                if count > 1 and photometric != "rgb":
                    dataset.colorinterp = list(map(ColorInterp, colours))
        with memory.open() as written:
            is_aside = crs and len(written.files) > 1
        side_file = f"<PAMDataset><SRS>{escape(crs.to_wkt())}</SRS></PAMDataset>\n".encode() if is_aside else None
        return Sample(memory.read(), side_file)


def esri_wkt(crs: str, notes: list[str]) -> str | None:
    try:
        with rasterio.Env():
            return str(CRS.from_wkt(crs).to_wkt(version="WKT1_ESRI"))
    except CRSError:
        notes.append("a .prj file cannot hold its CRS; .tif can")
        return None


def _parsed(crs: str | None, notes: list[str]) -> Any:
    try:
        with rasterio.Env():
            return crs and CRS.from_wkt(crs.lstrip("\N{BYTE ORDER MARK}"))
    except (CRSError, UnicodeError):
        notes.append("the input's .prj file is not WKT, so its CRS is not carried over")
        return None


@contextmanager
def _quietly() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            yield
    except (RasterioError, CRSError) as error:
        raise damaged(error.__cause__ or error) from None
