"""Drop-in replacements for torch's max pooling modules. Each is an instance of torch's, and runs our kernels.

A tool that looks layers up in a table of types finds each under torch's namesake.
The min pooling modules have no namesakes in torch, and tools that look for max pooling must not take them for it.

The import path and the attributes of these classes are in users' pickles, so they never change.
"""

# TorchScript would take `-> Any` at its word, so a `forward` whose result depends on `return_indices` has no return
# type. It compiles only the branch for scripting, where the attributes are constants that choose among the overloads.
# mypy: disable-error-code="no-untyped-def, call-overload, attr-defined"

from abc import ABCMeta
from typing import Any, NoReturn, Self

from . import _functional
from ._core.arguments import Padding, Size, parse_window
from ._core.errors import PoolingError, missing_extra

try:
    import torch
except ModuleNotFoundError as error:
    raise missing_extra("maxpool.nn", "torch", "torch") from error

from torch import Tensor
from torch.nn import functional as _torchs  # Under its own name, users would take it for ours.
from torch.nn.modules import utils

from ._torch.fallback.empty_windows import refuse_empty_windows
from ._torch.fallback.torch_ops import check_padding

__all__ = [
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
    "MinPool1d",
    "MinPool2d",
    "MinPool3d",
]


def _namesake(kind: type) -> type:
    return kind.__bases__[-1] if kind.__module__ == __name__ else kind


class _EqualsNamesake(ABCMeta):
    """Makes a class equal to the one of torch's that it stands for. Users' subclasses equal only themselves.

    It derives from `ABCMeta` so that a subclass can still have an abstract base.
    """

    def __eq__(cls, other: object) -> bool:
        return cls is other or _namesake(cls) is other

    def __hash__(cls) -> int:
        return type.__hash__(_namesake(cls))

    # `ABCMeta` keeps its answers in sets, where torch's class would pass for ours.
    __instancecheck__, __subclasscheck__ = type.__instancecheck__, type.__subclasscheck__


class _Windowed:
    """Torch's constructor, with the wider types that our arguments have."""

    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Padding = 0,
        dilation: Size = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, padding, dilation, return_indices, ceil_mode)  # type: ignore[call-arg]


class _Unpooling:
    # Torch annotates these as unions, which TorchScript can use only as constants.
    __constants__ = ("kernel_size", "stride", "padding")

    def __init__(self, kernel_size: Size, stride: Size | None = None, padding: Padding = 0) -> None:
        super().__init__(kernel_size, stride, padding)  # type: ignore[call-arg]
        if isinstance(padding, str):  # Torch has made it a tuple of letters.
            self.padding: Any = padding


def _make_scriptable(module: Any, rank: int) -> None:
    """Refuse padding that torch lacks, and respell that which it has, such as "valid"."""
    window = parse_window(rank, module.kernel_size, module.stride, module.padding, module.dilation, module.ceil_mode)
    check_padding(window, "a module under torch.jit.script")
    if not all(type(size) is int for size in utils._single(module.padding)):
        module.padding = tuple(sides[0] for sides in window.padding)


class MaxPool1d(_Windowed, torch.nn.MaxPool1d, metaclass=_EqualsNamesake):
    """`maxpool.max_pool1d` as a module. As in torch, `return_indices` comes before `ceil_mode` here."""

    def forward(self, input: Tensor):
        if torch.jit.is_scripting():
            refuse_empty_windows(input, 1, utils._single(self.padding), utils._single(self.dilation))
            return _torchs.max_pool1d(
                input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
            )
        return _functional.max_pool1d(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )

    def __prepare_scriptable__(self) -> Self:
        _make_scriptable(self, 1)
        return self


class MaxPool2d(_Windowed, torch.nn.MaxPool2d, metaclass=_EqualsNamesake):
    """`maxpool.max_pool2d` as a module. As in torch, `return_indices` comes before `ceil_mode` here."""

    def forward(self, input: Tensor):
        if torch.jit.is_scripting():
            refuse_empty_windows(input, 2, utils._pair(self.padding), utils._pair(self.dilation))
            return _torchs.max_pool2d(
                input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
            )
        return _functional.max_pool2d(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )

    def __prepare_scriptable__(self) -> Self:
        _make_scriptable(self, 2)
        return self


class MaxPool3d(_Windowed, torch.nn.MaxPool3d, metaclass=_EqualsNamesake):
    """`maxpool.max_pool3d` as a module. As in torch, `return_indices` comes before `ceil_mode` here."""

    def forward(self, input: Tensor):
        if torch.jit.is_scripting():
            refuse_empty_windows(input, 3, utils._triple(self.padding), utils._triple(self.dilation))
            return _torchs.max_pool3d(
                input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
            )
        return _functional.max_pool3d(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )

    def __prepare_scriptable__(self) -> Self:
        _make_scriptable(self, 3)
        return self


class _MinPool(torch.nn.Module):
    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Padding = 0,
        dilation: Size = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation, self.return_indices, self.ceil_mode = padding, dilation, return_indices, ceil_mode

    def extra_repr(self) -> str:
        names = "kernel_size", "stride", "padding", "dilation", "ceil_mode"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)

    def __prepare_scriptable__(self) -> NoReturn:
        raise PoolingError("torch.jit.script needs torch's own operators, which have no minimum; use torch.export")


class MinPool1d(_MinPool):
    """`maxpool.min_pool1d` as a module, with the arguments of `MaxPool1d`."""

    def forward(self, input: Tensor):
        return _functional.min_pool1d(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


class MinPool2d(_MinPool):
    """`maxpool.min_pool2d` as a module, with the arguments of `MaxPool2d`."""

    def forward(self, input: Tensor):
        return _functional.min_pool2d(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


class MinPool3d(_MinPool):
    """`maxpool.min_pool3d` as a module, with the arguments of `MaxPool3d`."""

    def forward(self, input: Tensor):
        return _functional.min_pool3d(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


class AdaptiveMaxPool1d(torch.nn.AdaptiveMaxPool1d, metaclass=_EqualsNamesake):
    """`maxpool.adaptive_max_pool1d` as a module."""

    def forward(self, input: Tensor):
        if torch.jit.is_scripting():
            return _torchs.adaptive_max_pool1d(input, self.output_size, self.return_indices)
        return _functional.adaptive_max_pool1d(input, self.output_size, self.return_indices)


class AdaptiveMaxPool2d(torch.nn.AdaptiveMaxPool2d, metaclass=_EqualsNamesake):
    """`maxpool.adaptive_max_pool2d` as a module."""

    def forward(self, input: Tensor):
        if torch.jit.is_scripting():
            return _torchs.adaptive_max_pool2d(input, self.output_size, self.return_indices)
        return _functional.adaptive_max_pool2d(input, self.output_size, self.return_indices)


class AdaptiveMaxPool3d(torch.nn.AdaptiveMaxPool3d, metaclass=_EqualsNamesake):
    """`maxpool.adaptive_max_pool3d` as a module."""

    def forward(self, input: Tensor):
        if torch.jit.is_scripting():
            return _torchs.adaptive_max_pool3d(input, self.output_size, self.return_indices)
        return _functional.adaptive_max_pool3d(input, self.output_size, self.return_indices)


class MaxUnpool1d(_Unpooling, torch.nn.MaxUnpool1d, metaclass=_EqualsNamesake):
    """`maxpool.max_unpool1d` as a module."""

    def forward(self, input: Tensor, indices: Tensor, output_size: list[int] | None = None):
        return _functional.max_unpool1d(input, indices, self.kernel_size, self.stride, self.padding, output_size)


class MaxUnpool2d(_Unpooling, torch.nn.MaxUnpool2d, metaclass=_EqualsNamesake):
    """`maxpool.max_unpool2d` as a module."""

    def forward(self, input: Tensor, indices: Tensor, output_size: list[int] | None = None):
        return _functional.max_unpool2d(input, indices, self.kernel_size, self.stride, self.padding, output_size)


class MaxUnpool3d(_Unpooling, torch.nn.MaxUnpool3d, metaclass=_EqualsNamesake):
    """`maxpool.max_unpool3d` as a module."""

    def forward(self, input: Tensor, indices: Tensor, output_size: list[int] | None = None):
        return _functional.max_unpool3d(input, indices, self.kernel_size, self.stride, self.padding, output_size)
