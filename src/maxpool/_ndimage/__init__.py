"""Between `maxpool.ndimage` and the kernels: its arguments, its jobs, and an adapter for each kind of array."""
