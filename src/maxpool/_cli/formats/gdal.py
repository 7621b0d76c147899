"""Georeferencing and masks, through rasterio.

GDAL only ever reads the user's files. It reports a failed write late or never, so it writes to memory alone.
"""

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
import rasterio.shutil
from numpy.typing import NDArray
from rasterio import CRS, DatasetReader, MemoryFile
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp, Interleaving, MaskFlags
from rasterio.errors import CRSError
from rasterio.rpc import RPC
from rasterio.windows import Window

from ..._arrays.slabs import SLAB_CELLS, Box, Readable
from ..._core.errors import PoolingError
from ..._core.geometry import dense_strides
from ..._cpu import get_num_threads
from .arrays import LazyArray
from .errors import refusing_damage
from .metadata import Band, Georeferencing, Mask, Metadata
from .sidefiles import AUX_XML, side_files, world_files
from .source import Input

LEAST_CACHE_BYTES = 2**26
"""Left to itself, GDAL would fill a twentieth of the machine's memory."""
_DRIVERS = ["GTiff", "PNG", "JPEG", "BMP", "GIF", "WEBP", "PNM", "AAIGrid"]


def opened(input: Input, dtype: np.dtype[Any], stated_nodata: float | None = None) -> tuple[Any, Metadata]:
    """The dataset, which stays open as long as the input, and what it says about itself."""
    path = input.path
    if path is None:
        path = Path(input.cleanup.enter_context(tempfile.TemporaryDirectory()), "input")
        input.file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(input.file, copy)
    input.cleanup.enter_context(rasterio.Env(GDAL_NUM_THREADS=get_num_threads()))
    with refusing_damage():  # An absolute path is never taken for a URL.
        dataset = input.cleanup.enter_context(DatasetReader(str(path.absolute()), driver=_DRIVERS))
        return dataset, _metadata(dataset, dtype, input, stated_nodata)


def files_of(raster: Path) -> set[str]:
    with rasterio.Env(), refusing_damage(), DatasetReader(str(raster.absolute()), driver=_DRIVERS) as dataset:
        return {Path(file).name for file in dataset.files}


def _metadata(dataset: Any, dtype: np.dtype[Any], input: Input, stated_nodata: float | None) -> Metadata:
    with MemoryFile(ext="vrt") as memory:  # A VRT has what rasterio has no attribute for.
        rasterio.shutil.copy(dataset, memory.name, driver="VRT")
        vrt = ElementTree.fromstring(memory.read().decode(errors="replace"))
    points, points_crs = dataset.gcps
    georef = Georeferencing(
        None if vrt.find("GeoTransform") is None else dataset.transform.to_gdal(),
        crs.to_wkt() if (crs := dataset.crs or points_crs) else None,
        points=tuple((point.row, point.col, point.x, point.y, point.z or 0) for point in points),
        rpcs=dataset.rpcs and dataset.rpcs.to_dict(),
    )
    if not any(georef) and input.path and (unread := world_files(input.path)):
        raise PoolingError(f"{unread[0]} is not a world file that GDAL can place it by; correct or remove that")
    # A side file's value goes before the tag's. But rasterio rounds a large integer, and hides one that does not fit.
    is_stated = dataset.nodata is None or (stated_nodata is not None and float(str(stated_nodata)) == dataset.nodata)
    classes = _classes(vrt, input.path)
    bands = dataset.descriptions, dataset.scales, dataset.offsets, dataset.units, map(int, dataset.colorinterp), classes
    tags = {key: value for key, value in dataset.tags().items() if not key.startswith(("TIFFTAG_", "EXIF_", "NODATA_"))}
    return Metadata(
        input.usable_nodata(stated_nodata if is_stated else dataset.nodata, dtype),
        _mask(dataset, is_on_a_map=any(georef)),
        georef if any(georef) else None,
        tuple(map(Band, *bands)),
        tuple(tag for tag in tags.items() if tag != ("AREA_OR_POINT", "Area")),
    )


def _classes(vrt: ElementTree.Element, path: Path | None) -> list[str]:
    """Each band's, with a colour table only if the raster's own file lacks it, and without counts of cells."""
    kept = ["CategoryNames", "GDALRasterAttributeTable"]
    for xml in (side for side in (side_files(path) if path else ()) if side.name.lower().endswith(AUX_XML)):
        try:
            kept += [table.tag for table in ElementTree.fromstring(xml.read_text("latin-1")).iter("ColorTable")]
        except ElementTree.ParseError:  # GDAL would pass over it in silence.
            raise PoolingError(f"{xml} is truncated or damaged; correct or remove it") from None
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
        return "alpha" if is_on_a_map else None
    if MaskFlags.per_dataset in flags[0]:  # NaN is missing too, and in one band alone.
        return "per band" if dataset.count > 1 and "float" in dataset.dtypes[0] else "shared"
    return "per band" if not all(flags) or len(set(map(repr, dataset.nodatavals))) > 1 else None


def cells_of(dataset: Any, dtype: np.dtype[Any], input: Input) -> LazyArray:
    """Rows, columns and bands."""
    is_interleaved = dataset.interleaving is Interleaving.pixel
    # Slabs are thinner than tiles, which must stay until the last slab that needs them.
    cached_cells = 2 * dataset.block_shapes[0][0] * dataset.width * (dataset.count if is_interleaved else 1)
    cache_bytes = max((cached_cells + SLAB_CELLS) * dtype.itemsize, LEAST_CACHE_BYTES)
    input.cleanup.enter_context(rasterio.Env(GDAL_CACHEMAX=cache_bytes))

    def read(box: Box) -> NDArray[Any]:
        cells: NDArray[Any] = dataset.read(dataset.indexes[box[2]], window=Window.from_slices(*box[:2]))
        return np.moveaxis(cells.astype(dtype, copy=False), 0, -1)

    shape = (*dataset.shape, dataset.count)
    return LazyArray(shape, dtype, dense_strides(shape, (0, 1, 2) if is_interleaved else (2, 0, 1)), read)


def masked(cells: Readable, dataset: Any, metadata: Metadata, input: Input) -> Readable:
    """The dataset's rows, columns and any bands, with GDAL's missing cells masked, or at exactly the no-data value."""
    # GDAL takes floats that are a few bits off the no-data value for it too.
    is_inexact = cells.dtype.kind == "f" and metadata.nodata is not None and math.isfinite(metadata.nodata)

    def read(box: Box) -> NDArray[Any]:
        part, bands = cells[box], dataset.indexes[box[2]] if box[2:] else [1]
        # To GDAL no cell of alpha is missing, but alpha must not make a pixel that has a value transparent.
        bands = [1] * len(bands) if metadata.mask == "alpha" else bands
        masks = np.moveaxis(dataset.read_masks(bands, window=Window.from_slices(*box[:2])), 0, -1).reshape(part.shape)
        if metadata.mask:
            return np.ma.MaskedArray(part, masks == 0)
        part = np.require(part, requirements="W")
        part[masks == 0] = metadata.nodata
        return part

    is_needed = input.choices.marks_missing and (metadata.mask or is_inexact)
    return LazyArray(cells.shape, cells.dtype, cells.strides, read) if is_needed else cells


def geotiff_of(metadata: Metadata, count: int, photometric: str) -> tuple[bytes, bytes]:
    """A GeoTIFF of one pixel with the tags that the result needs, and its .aux.xml file, which is usually empty."""
    with _one_pixel(metadata, count) as sample, MemoryFile() as tiff:
        folder, name = Path(tiff.name).parts[-2:]
        with MemoryFile(dirname=folder, filename=name + AUX_XML) as xml:
            # Only in a copy does GDAL shift control points the right way for PixelIsPoint.
            rasterio.shutil.copy(sample, tiff.name, driver="GTiff", photometric=photometric)
            return tiff.read(), xml.read()


def aux_xml(metadata: Metadata, count: int) -> bytes:
    """An .aux.xml file with all the metadata. GDAL's is the same as a VRT, but for the names of two elements."""
    with _one_pixel(metadata, count) as sample:
        return re.sub(r"<(/?)VRT", r"<\1PAM", sample.tags(ns="xml:VRT")["xml:VRT"]).encode()


@contextmanager
def _one_pixel(metadata: Metadata, count: int) -> Iterator[Any]:
    georef = metadata.georef or Georeferencing(None)
    bands = metadata.bands if len(metadata.bands) == count else (Band(),) * count
    bands_xml = "".join(f'<VRTRasterBand dataType="Float64">{band.classes}</VRTRasterBand>' for band in bands)
    vrt = f'<VRTDataset rasterXSize="1" rasterYSize="1">{bands_xml}</VRTDataset>'
    with refusing_damage(), rasterio.open(vrt, "r+") as dataset:
        crs = georef.crs and (_esri_crs(georef.crs) if georef.is_crs_esri else CRS.from_wkt(georef.crs))
        if georef.transform:
            dataset.transform = rasterio.Affine.from_gdal(*georef.transform)
        if georef.points and not georef.transform:
            dataset.gcps = [GroundControlPoint(*point) for point in georef.points], crs or CRS()
        elif crs:
            dataset.crs = crs
        if georef.rpcs:
            dataset.rpcs = RPC(**georef.rpcs)
        dataset.update_tags(**{key: value for key, value in metadata.tags if key not in ("bidx", "ns")})  # rasterio's.
        descriptions, dataset.scales, dataset.offsets, units, colours, _ = zip(*bands, strict=True)
        dataset.descriptions, dataset.units = ([text or "" for text in each] for each in (descriptions, units))
        dataset.nodata = metadata.nodata
        if count > 1:
            dataset.colorinterp = list(map(ColorInterp, colours))
        yield dataset


def mask_file(is_missing: NDArray[np.bool_]) -> bytes:
    """A .msk file for rows, columns and any bands."""
    valid = np.atleast_3d(~is_missing * np.uint8(255)).transpose(2, 0, 1)
    shape = dict(zip(("count", "height", "width"), valid.shape, strict=True))
    with refusing_damage(), MemoryFile() as memory:
        with memory.open(driver="GTiff", dtype="uint8", compress="deflate", **shape) as masks:
            masks.write(valid)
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
