"""The argument `out=`."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._arrays.overlap import check_apart
from .._core.errors import PoolingError
from .._core.geometry import Shape
from .memory import check_storage, span_of


def check_out(out: Tensor, input: Tensor, shape: Shape) -> None:
    if out.dtype != input.dtype:
        raise TypeError(f"out holds {out.dtype}, but the result holds {input.dtype}; give out that dtype")
    if out.shape != shape:
        raise PoolingError(f"out has the shape {tuple(out.shape)}, but the result has {shape}; give out that shape")
    if out.device != input.device:
        raise PoolingError(f"out is on {out.device}, but the input is on {input.device}; put them on one device")
    if (input.requires_grad or out.requires_grad) and torch.is_grad_enabled():
        raise PoolingError("out= cannot go with a tensor that requires grad; leave out= out, or use torch.no_grad()")


def check_out_memory(out: Tensor, input: Tensor) -> None:
    """The checks that need the tensors' addresses."""
    if out.is_inference() and not torch.is_inference_mode_enabled():
        raise PoolingError("out was made in inference mode and is read-only outside it; use out.clone()")
    if not out.is_meta:
        check_storage(out, span_of(out.shape, out.stride()))
    check_apart(_address_view(out), _address_view(input))


def _address_view(tensor: Tensor) -> np.ndarray[Any, Any]:
    """An array at the tensor's addresses, never to be read. `Tensor.numpy` would forbid resizing it for ever."""
    width = tensor.element_size()
    interface = {
        "version": 3,
        "data": (tensor.data_ptr() or width, False),
        "typestr": f"|V{width}",
        "shape": tuple(tensor.shape),
        "strides": tuple(stride * width for stride in tensor.stride()),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))
