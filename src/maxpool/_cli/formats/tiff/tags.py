"""The numbers of the tags that are read or written by hand."""

ICC_PROFILE = 34675
GDAL_METADATA = 42112
GDAL_NODATA = 42113
GEOREFERENCING = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
"""Pixel scale, tie points, transformation, the three tables of GeoKeys, and rational polynomial coefficients."""
