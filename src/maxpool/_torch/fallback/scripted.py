"""The public functions in TorchScript: what `torch.jit.script` compiles in their place.

Lists default to None: TorchScript fails in its own error messages where one defaults to an integer.
"""

# TorchScript reads these annotations, and only `BroadcastingList` lets an integer stand for a list.
# ruff: noqa: UP045
# mypy: disable-error-code="valid-type, no-any-return"

from typing import Optional

from torch import Tensor
from torch._jit_internal import BroadcastingList1, BroadcastingList2, BroadcastingList3  # type: ignore[attr-defined]
from torch.nn import functional

from .empty_windows import refuse_empty_windows


def _refuse_indices(return_indices: bool) -> None:
    if return_indices:
        raise RuntimeError("a scripted function has one return type; for return_indices=True use a maxpool.nn module")


def _or_else(sizes: Optional[list[int]], default: list[int]) -> list[int]:
    return default if sizes is None else sizes


def max_pool1d(
    input: Tensor,
    kernel_size: BroadcastingList1[int],
    stride: Optional[BroadcastingList1[int]] = None,
    padding: Optional[BroadcastingList1[int]] = None,
    dilation: Optional[BroadcastingList1[int]] = None,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor:
    _refuse_indices(return_indices)
    pads, steps = _or_else(padding, [0]), _or_else(dilation, [1])
    refuse_empty_windows(input, 1, pads, steps)
    return functional.max_pool1d(input, kernel_size, stride, pads, steps, ceil_mode)


def max_pool2d(
    input: Tensor,
    kernel_size: BroadcastingList2[int],
    stride: Optional[BroadcastingList2[int]] = None,
    padding: Optional[BroadcastingList2[int]] = None,
    dilation: Optional[BroadcastingList2[int]] = None,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor:
    _refuse_indices(return_indices)
    pads, steps = _or_else(padding, [0, 0]), _or_else(dilation, [1, 1])
    refuse_empty_windows(input, 2, pads, steps)
    return functional.max_pool2d(input, kernel_size, stride, pads, steps, ceil_mode)


def max_pool3d(
    input: Tensor,
    kernel_size: BroadcastingList3[int],
    stride: Optional[BroadcastingList3[int]] = None,
    padding: Optional[BroadcastingList3[int]] = None,
    dilation: Optional[BroadcastingList3[int]] = None,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor:
    _refuse_indices(return_indices)
    pads, steps = _or_else(padding, [0, 0, 0]), _or_else(dilation, [1, 1, 1])
    refuse_empty_windows(input, 3, pads, steps)
    return functional.max_pool3d(input, kernel_size, stride, pads, steps, ceil_mode)


def adaptive_max_pool1d(input: Tensor, output_size: BroadcastingList1[int], return_indices: bool = False) -> Tensor:
    _refuse_indices(return_indices)
    return functional.adaptive_max_pool1d(input, output_size)


def adaptive_max_pool2d(input: Tensor, output_size: BroadcastingList2[int], return_indices: bool = False) -> Tensor:
    _refuse_indices(return_indices)
    return functional.adaptive_max_pool2d(input, output_size)


def adaptive_max_pool3d(input: Tensor, output_size: BroadcastingList3[int], return_indices: bool = False) -> Tensor:
    _refuse_indices(return_indices)
    return functional.adaptive_max_pool3d(input, output_size)


def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: BroadcastingList1[int],
    stride: Optional[BroadcastingList1[int]] = None,
    padding: Optional[BroadcastingList1[int]] = None,
    output_size: Optional[list[int]] = None,
) -> Tensor:
    steps, pads = _or_else(stride, kernel_size), _or_else(padding, [0])
    return functional.max_unpool1d(input, indices, kernel_size, steps, pads, output_size)


def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: BroadcastingList2[int],
    stride: Optional[BroadcastingList2[int]] = None,
    padding: Optional[BroadcastingList2[int]] = None,
    output_size: Optional[list[int]] = None,
) -> Tensor:
    steps, pads = _or_else(stride, kernel_size), _or_else(padding, [0, 0])
    return functional.max_unpool2d(input, indices, kernel_size, steps, pads, output_size)


def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: BroadcastingList3[int],
    stride: Optional[BroadcastingList3[int]] = None,
    padding: Optional[BroadcastingList3[int]] = None,
    output_size: Optional[list[int]] = None,
) -> Tensor:
    steps, pads = _or_else(stride, kernel_size), _or_else(padding, [0, 0, 0])
    return functional.max_unpool3d(input, indices, kernel_size, steps, pads, output_size)
