"""Georeferencing and masks, through rasterio. Importing this module imports it, or says how to get it.

GDAL only ever reads the user's files. It reports a failed write late or never, so it writes to memory alone.
"""

from __future__ import annotations

import math
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from ..._arrays.slabs import SLAB_CELLS, Box, Cells
from ..._core.errors import PoolingError, missing_extra
from ..._core.geometry import dense_strides
from ..._cpu import get_num_threads
from .faults import refusing_damage
from .lazy import LazyArray
from .metadata import Band, Georeferencing, Mask, Metadata
from .sidefiles import GDAL_NOTES, side_files, world_files
from .source import Reading, usable_nodata

try:
    import rasterio
    import rasterio.shutil
    from rasterio import DatasetReader, MemoryFile
    from rasterio.control import GroundControlPoint
    from rasterio.crs import CRS
    from rasterio.enums import ColorInterp, Interleaving, MaskFlags
    from rasterio.errors import CRSError
    from rasterio.rpc import RPC
    from rasterio.windows import Window
except ModuleNotFoundError as error:
    raise missing_extra("a raster with georeferencing, a mask or a scale", "rasterio", "geo") from error

LEAST_CACHE_BYTES = 2**26
"""Left to itself, GDAL would fill a twentieth of the machine's memory."""
_DRIVERS = ["GTiff", "PNG", "JPEG", "BMP", "GIF", "WEBP", "PNM", "AAIGrid"]


def opened(reading: Reading) -> Any:
    """The dataset, which stays open as long as the reading."""
    path = reading.path
    if path is None:
        path = Path(reading.cleanup.enter_context(tempfile.TemporaryDirectory()), "input")
        reading.file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(reading.file, copy)
    reading.cleanup.enter_context(rasterio.Env(GDAL_NUM_THREADS=get_num_threads()))
    with refusing_damage():  # An absolute path is never taken for a URL.
        return reading.cleanup.enter_context(DatasetReader(str(path.absolute()), driver=_DRIVERS))


def files_of(raster: Path) -> set[str]:
    with rasterio.Env(), refusing_damage(), DatasetReader(str(raster.absolute()), driver=_DRIVERS) as dataset:
        return {Path(file).name for file in dataset.files}


def metadata_of(dataset: Any, dtype: np.dtype[Any], reading: Reading, stated_nodata: float | None = None) -> Metadata:
    with refusing_damage(), MemoryFile(ext="vrt") as memory:  # It has what rasterio has no attribute for.
        rasterio.shutil.copy(dataset, memory.name, driver="VRT")
        vrt = ElementTree.fromstring(memory.read().decode(errors="replace"))
    points, points_crs = dataset.gcps
    place = Georeferencing(
        None if vrt.find("GeoTransform") is None else dataset.transform.to_gdal(),
        crs.to_wkt() if (crs := dataset.crs or points_crs) else None,
        points=tuple((point.row, point.col, point.x, point.y, point.z or 0) for point in points),
        rpcs=dataset.rpcs and dataset.rpcs.to_dict(),
    )
    if not any(place) and reading.path and (unread := world_files(reading.path)):
        raise PoolingError(f"{unread[0]} is not a world file that GDAL can place it by; correct or remove that")
    # A side file's value goes before the tag's. But rasterio rounds a large integer, and hides one that does not fit.
    is_stated = dataset.nodata is None or (stated_nodata is not None and float(str(stated_nodata)) == dataset.nodata)
    classes = _classes(vrt, reading.path)
    bands = dataset.descriptions, dataset.scales, dataset.offsets, dataset.units, map(int, dataset.colorinterp), classes
    tags = {key: value for key, value in dataset.tags().items() if not key.startswith(("TIFFTAG_", "EXIF_", "NODATA_"))}
    return Metadata(
        usable_nodata(stated_nodata if is_stated else dataset.nodata, dtype, reading),
        _mask(dataset, is_on_a_map=any(place)),
        place if any(place) else None,
        tuple(map(Band, *bands)),
        tuple(tag for tag in tags.items() if tag != ("AREA_OR_POINT", "Area")),
    )


def _classes(vrt: ElementTree.Element, path: Path | None) -> list[str]:
    """Each band's, with a colour table only if the raster's own file lacks it, and without counts of cells."""
    kept = ["CategoryNames", "GDALRasterAttributeTable"]
    for notes in (side for side in (side_files(path) if path else ()) if side.name.lower().endswith(GDAL_NOTES)):
        try:
            kept += [table.tag for table in ElementTree.fromstring(notes.read_text("latin-1")).iter("ColorTable")]
        except ElementTree.ParseError:  # GDAL would pass over it in silence.
            raise PoolingError(f"{notes} is truncated or damaged; correct or remove it") from None
    for table in vrt.iter("GDALRasterAttributeTable"):
        for field in table.findall("FieldDefn[Usage='1']"):
            column = table.findall("FieldDefn").index(field)
            for parent, cell in [(table, field), *((row, row[column]) for row in table.iter("Row"))]:
                parent.remove(cell)
    bands = vrt.iterfind("VRTRasterBand")
    return ["".join(ElementTree.tostring(part, "unicode") for part in band if part.tag in kept) for band in bands]


def _mask(dataset: Any, is_on_a_map: bool) -> Mask | None:
    flags = dataset.mask_flag_enums
    if MaskFlags.alpha in flags[0]:
        return Mask.ALPHA if is_on_a_map else None
    if MaskFlags.per_dataset in flags[0]:  # NaN is missing too, and in one band alone.
        return Mask.BANDS if dataset.count > 1 and "float" in dataset.dtypes[0] else Mask.SHARED
    return Mask.BANDS if not all(flags) or len(set(map(repr, dataset.nodatavals))) > 1 else None


def masked(cells: Cells, dataset: Any, metadata: Metadata, reading: Reading) -> Cells:
    """The dataset's cells, which another reader gives with their colours last, under its mask."""

    def read(box: Box) -> NDArray[Any]:
        bands = list(dataset.indexes[box[2]]) if box[2:] else [1]
        with refusing_damage():
            is_missing = _missing(dataset, metadata.mask, bands, Window.from_slices(*box[:2]))
        return np.ma.MaskedArray(part := cells[box], np.moveaxis(is_missing, 0, -1).reshape(part.shape))

    return LazyArray(cells.shape, cells.dtype, read) if metadata.mask and reading.choices.marks_missing else cells


def _missing(dataset: Any, mask: Mask | None, bands: list[int], window: Any = None) -> NDArray[np.bool_]:
    """To GDAL no cell of alpha is missing, but it must not make a pixel that has a value transparent."""
    return np.asarray(dataset.read_masks([1] * len(bands) if mask is Mask.ALPHA else bands, window=window) == 0)


def cells_of(dataset: Any, dtype: np.dtype[Any], metadata: Metadata, reading: Reading) -> LazyArray:
    """Bands, rows and columns."""
    is_interleaved = dataset.interleaving is Interleaving.pixel
    # Slabs are thinner than tiles, which must stay until the last slab that needs them.
    cached_cells = 2 * dataset.block_shapes[0][0] * dataset.width * (dataset.count if is_interleaved else 1)
    cache_bytes = max((cached_cells + SLAB_CELLS) * dtype.itemsize, LEAST_CACHE_BYTES)
    reading.cleanup.enter_context(rasterio.Env(GDAL_CACHEMAX=cache_bytes))
    # GDAL takes floats that are a few bits off the no-data value for it too.
    is_inexact = dtype.kind == "f" and metadata.nodata is not None and math.isfinite(metadata.nodata)

    def read(box: Box) -> NDArray[Any]:
        bands, window = list(range(box[0].start + 1, box[0].stop + 1)), Window.from_slices(*box[1:])
        cells: NDArray[Any] = dataset.read(bands, window=window).astype(dtype, copy=False)
        if reading.choices.marks_missing and metadata.mask:
            return np.ma.MaskedArray(cells, _missing(dataset, metadata.mask, bands, window))
        if reading.choices.marks_missing and is_inexact:
            cells[_missing(dataset, None, bands, window)] = metadata.nodata
        return cells

    shape = (dataset.count, dataset.height, dataset.width)
    return LazyArray(shape, dtype, read, dense_strides(shape, (1, 2, 0) if is_interleaved else (0, 1, 2)))


def geotiff_of(metadata: Metadata, count: int, photometric: str) -> tuple[bytes, bytes]:
    """A GeoTIFF of one pixel, whose tags say what a result's must, and its .aux.xml file, which is mostly empty."""
    with _sample(metadata, count) as sample, MemoryFile() as tiff:
        folder, name = Path(tiff.name).parts[-2:]
        with MemoryFile(dirname=folder, filename=name + GDAL_NOTES) as notes:
            # Only in a copy does GDAL shift control points the right way for PixelIsPoint.
            rasterio.shutil.copy(sample, tiff.name, driver="GTiff", photometric=photometric)
            return tiff.read(), notes.read()


def notes_of(metadata: Metadata, count: int) -> bytes:
    """An .aux.xml file that says it all. GDAL spells one as it spells a VRT, but for the names of two elements."""
    with _sample(metadata, count) as sample:
        return re.sub(r"<(/?)VRT", r"<\1PAM", sample.tags(ns="xml:VRT")["xml:VRT"]).encode()


@contextmanager
def _sample(metadata: Metadata, count: int) -> Iterator[Any]:
    place = metadata.georeferencing or Georeferencing(None)
    bands = metadata.bands if len(metadata.bands) == count else (Band(),) * count
    vrt = "".join(f'<VRTRasterBand dataType="Float64">{band.classes}</VRTRasterBand>' for band in bands)
    with (
        refusing_damage(),
        rasterio.open(f'<VRTDataset rasterXSize="1" rasterYSize="1">{vrt}</VRTDataset>', "r+") as dataset,
    ):
        crs = place.crs and (_esri_crs(place.crs) if place.is_crs_esri else CRS.from_wkt(place.crs))
        if place.transform:
            dataset.transform = rasterio.Affine.from_gdal(*place.transform)
        if place.points and not place.transform:
            dataset.gcps = [GroundControlPoint(*point) for point in place.points], crs or CRS()
        elif crs:
            dataset.crs = crs
        if place.rpcs:
            dataset.rpcs = RPC(**place.rpcs)
        dataset.update_tags(**{key: value for key, value in metadata.tags if key not in ("bidx", "ns")})  # rasterio's.
        descriptions, dataset.scales, dataset.offsets, units, colours, _ = zip(*bands, strict=True)
        dataset.descriptions, dataset.units = ([text or "" for text in each] for each in (descriptions, units))
        dataset.nodata = metadata.nodata
        if count > 1:
            dataset.colorinterp = list(map(ColorInterp, colours))
        yield dataset


def mask_file(is_missing: NDArray[np.bool_]) -> bytes:
    """A .msk file for bands, rows and columns."""
    shape = dict(zip(("count", "height", "width"), is_missing.shape, strict=True))
    with refusing_damage(), MemoryFile() as memory:
        with memory.open(driver="GTiff", dtype="uint8", compress="deflate", **shape) as masks:
            masks.write(~is_missing * np.uint8(255))
            masks.update_tags(**{f"INTERNAL_MASK_FLAGS_{band}": 0 for band in masks.indexes})
        return bytes(memory.read())


def esri_wkt(crs: str) -> str | None:
    """None if a .prj file cannot hold it."""
    with suppress(CRSError), rasterio.Env():
        return str(CRS.from_wkt(crs).to_wkt(version="WKT1_ESRI"))
    return None


def _esri_crs(projection: str) -> Any:
    """GDAL reads the older, ArcInfo form of a .prj file only beside a grid."""
    grid = b"ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n0\n"
    content = projection.lstrip("\N{BYTE ORDER MARK}").encode(errors="replace")
    with (
        MemoryFile(grid, filename="grid.asc") as memory,
        MemoryFile(content, dirname=Path(memory.name).parent.name, filename="grid.prj"),
        memory.open() as dataset,
    ):
        if not dataset.crs:
            raise PoolingError("the input's .prj file names no CRS that GDAL knows; correct or remove it")
        return dataset.crs
