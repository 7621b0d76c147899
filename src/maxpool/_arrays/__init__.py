"""The adapters for NumPy and Dask arrays, and what pools an array piece by piece."""
