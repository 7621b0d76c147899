"""The public functions in TorchScript: what `torch.jit.script` compiles in their place.

A scripted function has one return type, so these lack `return_indices`. The modules have it.
"""

# TorchScript reads these annotations, and only `BroadcastingList` lets an integer stand for a list.
# mypy: disable-error-code="valid-type, no-any-return"

from typing import Optional

from torch import Tensor
from torch._jit_internal import BroadcastingList1, BroadcastingList2, BroadcastingList3  # type: ignore[attr-defined]
from torch.nn import functional
from torch.nn.functional import max_unpool1d as max_unpool1d
from torch.nn.functional import max_unpool2d as max_unpool2d
from torch.nn.functional import max_unpool3d as max_unpool3d


def steps_over(length: int, padding: int, dilation: int) -> bool:
    """Whether dilation steps over the whole axis. With padding that torch takes, no other window can be empty."""
    return dilation > 1 and padding > 0 and -padding % dilation >= length


def refuse_empty_windows(input: Tensor, rank: int, padding: list[int], dilation: list[int]) -> None:
    for axis in range(rank):
        if steps_over(input.size(axis - rank), padding[axis % len(padding)], dilation[axis % len(dilation)]):
            raise RuntimeError(
                "the dilation steps over the whole input, and TorchScript cannot pool a window with no real cell; "
                "use a larger input or a smaller dilation"
            )


def max_pool1d(
    input: Tensor,
    kernel_size: BroadcastingList1[int],
    stride: Optional[BroadcastingList1[int]] = None,  # noqa: UP045
    padding: BroadcastingList1[int] = 0,
    dilation: BroadcastingList1[int] = 1,
    ceil_mode: bool = False,
) -> Tensor:
    refuse_empty_windows(input, 1, padding, dilation)
    return functional.max_pool1d(input, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool2d(
    input: Tensor,
    kernel_size: BroadcastingList2[int],
    stride: Optional[BroadcastingList2[int]] = None,  # noqa: UP045
    padding: BroadcastingList2[int] = 0,
    dilation: BroadcastingList2[int] = 1,
    ceil_mode: bool = False,
) -> Tensor:
    refuse_empty_windows(input, 2, padding, dilation)
    return functional.max_pool2d(input, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool3d(
    input: Tensor,
    kernel_size: BroadcastingList3[int],
    stride: Optional[BroadcastingList3[int]] = None,  # noqa: UP045
    padding: BroadcastingList3[int] = 0,
    dilation: BroadcastingList3[int] = 1,
    ceil_mode: bool = False,
) -> Tensor:
    refuse_empty_windows(input, 3, padding, dilation)
    return functional.max_pool3d(input, kernel_size, stride, padding, dilation, ceil_mode)


def adaptive_max_pool1d(input: Tensor, output_size: BroadcastingList1[int]) -> Tensor:
    return functional.adaptive_max_pool1d(input, output_size)


def adaptive_max_pool2d(input: Tensor, output_size: BroadcastingList2[int]) -> Tensor:
    return functional.adaptive_max_pool2d(input, output_size)


def adaptive_max_pool3d(input: Tensor, output_size: BroadcastingList3[int]) -> Tensor:
    return functional.adaptive_max_pool3d(input, output_size)
