"""GeoTIFFs as GDAL writes them."""

import rasterio
from rasterio import Affine

CRS = rasterio.CRS.from_epsg(32633)


def metres(across, down):
    return Affine(across, 0, 500_000, 0, -down, 4_000_000)


def write_raster(name, cells, mask=None, then=lambda dataset: None, **options):
    """`mask` is true where cells are missing. `then` may set more on the open dataset."""
    bands = cells.reshape(-1, *cells.shape[-2:])
    shape = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    options = {"driver": "GTiff", "crs": CRS, "transform": metres(10, 10)} | options
    with rasterio.open(name, "w", dtype=cells.dtype, **shape, **options) as dataset:
        then(dataset)
        dataset.write(bands)
        if mask is not None:
            dataset.write_mask(~mask)
