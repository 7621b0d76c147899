"""The tensors and element types that can be pooled."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.masked import MaskedTensor

FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
# Torch has every operator for the first of these groups, and few for the second.
INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)
# The name that NumPy, and so the kernels, give each type.
NAMES = {dtype: str(dtype).removeprefix("torch.") for dtype in (*FLOATS, *INTEGERS, *WIDE_UNSIGNED, torch.bool)}


def check_element(tensor: Tensor, name: str) -> None:
    if tensor.dtype not in NAMES and not tensor.is_quantized:
        way_out = f"{name}.abs() or {name}.real" if tensor.dtype.is_complex else f"{name}.float()"
        raise TypeError(f"{name} holds {tensor.dtype}, which cannot be pooled; convert it, as with {way_out}")


def check_dense(tensor: Tensor, name: str) -> None:
    if tensor.is_nested:
        raise TypeError(f"{name} is a nested tensor; pass each of {name}.unbind() by itself")
    if tensor.is_quantized:
        raise TypeError(f"{name} is quantised; use {name}.dequantize()")
    if tensor.layout != torch.strided:
        raise TypeError(f"{name} has the layout {tensor.layout}; use {name}.to_dense()")
    if isinstance(tensor, MaskedTensor):
        raise TypeError(f"{name} is a MaskedTensor; use {name}.to_tensor(fill), with nodata=fill to skip masked cells")


def worst(dtype: torch.dtype, is_minimum: bool) -> float:
    """What a window with no real cell gives."""
    if dtype in FLOATS:
        return float("inf" if is_minimum else "-inf")
    if dtype == torch.bool:
        return int(is_minimum)
    return torch.iinfo(dtype).max if is_minimum else torch.iinfo(dtype).min


def as_signed(value: float, dtype: torch.dtype) -> float:
    """A value of this type as `signed` gives it."""
    return value - 2**64 if dtype == torch.uint64 and value >= 2**63 else value


def signed(tensor: Tensor) -> Tensor:
    """The tensor in a type that torch can gather and scatter. Converting it back restores every bit."""
    return tensor.to(torch.int64) if tensor.dtype in WIDE_UNSIGNED else tensor
