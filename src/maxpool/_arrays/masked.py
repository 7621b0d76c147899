"""Pools masked arrays. Kernels take no mask, so masked cells are filled with a value that cannot win."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import numpy_impl
from .._core.call import Backend
from .._core.errors import PoolingError
from .._core.request import Request
from . import numpy

# Gradients and unpooling take plain arrays alone, and say how to get one.
accept, spread = numpy.accept, numpy.spread


def pool(input: Any, request: Request, out: Any = None, backend: Backend = numpy.THREADED) -> Any:
    if out is not None:
        raise PoolingError("out= cannot go with a masked array, whose result has a mask of its own; leave it out")
    cells, mask = numpy.accept(np.asarray(input), "input"), np.ma.getmaskarray(input)
    request = request.for_element(cells.dtype.name)
    filler = request.nodata.value if request.nodata else numpy_impl.worst(cells.dtype, request.is_minimum)
    filled = cells.copy(order="K")
    np.copyto(filled, np.array(filler, cells.dtype), where=mask)
    values, indices = _pair(numpy.pool(filled, request, None, backend))
    if request.nodata:
        is_empty = numpy_impl.is_missing(values, request.nodata)
    else:
        unmasked = request._replace(channel_axis=None, axes=request.dims(cells.shape), is_minimum=True)
        is_empty, first_unmasked = _pair(numpy.pool(mask, unmasked, None, backend))
        if request.winners:
            # The filler ties only with cells that all hold its value, of which the first wins.
            with np.errstate(invalid="ignore"):
                np.copyto(indices, first_unmasked, where=values == filler)
            indices[is_empty] = -1
    result = like(input, values, is_empty)
    return (result, indices) if request.winners else result


def like(model: Any, cells: NDArray[Any], mask: NDArray[np.bool_]) -> Any:
    """A masked array with the model's `fill_value`. The default, 999999, would not fit a narrow type if it were set."""
    is_default = model.fill_value.item() == np.ma.default_fill_value(model.dtype)
    return np.ma.MaskedArray(cells, mask, fill_value=None if is_default else model.fill_value)


def _pair(pooled: Any) -> tuple[Any, Any]:
    return pooled if isinstance(pooled, tuple) else (pooled, None)
