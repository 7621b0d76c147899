"""Max pooling that matches torch bit for bit, on NumPy arrays, torch tensors and Dask arrays.

>>> max_pool2d([[1, 2, 0, 3], [4, 1, 2, 1]], 2)
array([[4, 3]])
"""

from importlib import import_module as _import_module

from ._core.errors import PoolingError
from ._cpu import get_num_threads, set_num_threads
from ._functional import (
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    adaptive_max_pool3d,
    max_pool1d,
    max_pool1d_backward,
    max_pool2d,
    max_pool2d_backward,
    max_pool3d,
    max_pool3d_backward,
    max_unpool1d,
    max_unpool2d,
    max_unpool3d,
    min_pool1d,
    min_pool2d,
    min_pool3d,
    output_shape,
)

__all__ = [
    "PoolingError",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "compare",
    "explain",
    "get_num_threads",
    "max_pool1d",
    "max_pool1d_backward",
    "max_pool2d",
    "max_pool2d_backward",
    "max_pool3d",
    "max_pool3d_backward",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "min_pool1d",
    "min_pool2d",
    "min_pool3d",
    "output_shape",
    "patch",
    "preview",
    "reference",
    "set_num_threads",
]


def __getattr__(name: str) -> object:
    """Import these parts on first use, since pooling an array does not need them."""
    if name in ("ndimage", "nn", "reference"):
        return _import_module(f".{name}", __name__)
    if name in ("explain", "preview"):
        return getattr(_import_module("._teaching", __name__), name)
    if name in ("compare", "patch"):
        return getattr(_import_module("._patch", __name__), name)
    raise _import_module("._missing", __name__).no_such_name(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
