"""Drop-in replacements for torch's max pooling modules. Each is an instance of torch's, and runs our kernels.

Each class equals torch's class of the same name, so a tool that keeps a dict of layer types finds it.
Torch has no min pooling modules. Ours are plain modules, so that no tool mistakes them for max pooling.

The import path and the attributes of these classes are in users' pickles, so they never change.
"""

# TorchScript would treat `-> Any` as the real type, so a `forward` whose result depends on `return_indices` has no
# return type. It compiles only the scripting branch, where the attributes are constants that select an overload.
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
from torch.nn import functional as _torchs  # As `nn.functional`, users would mistake it for ours.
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
    """Makes a class equal to torch's class of the same name. Users' subclasses equal only themselves.

    It derives from `ABCMeta` so that a subclass can still have an abstract base.
    """

    def __eq__(cls, other: object) -> bool:
        return cls is other or _namesake(cls) is other

    def __hash__(cls) -> int:
        return type.__hash__(_namesake(cls))

    # `ABCMeta` caches these checks in sets, where torch's class and ours would be the same key.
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
    """Refuse padding that torch does not support, and convert the rest, such as "valid", to torch's integers."""
    window = parse_window(rank, module.kernel_size, module.stride, module.padding, module.dilation, module.ceil_mode)
    check_padding(window, "a module under torch.jit.script")
    if not all(type(size) is int for size in utils._single(module.padding)):
        module.padding = tuple(sides[0] for sides in window.padding)


class MaxPool1d(_Windowed, torch.nn.MaxPool1d, metaclass=_EqualsNamesake):
    """The largest value in each window: `maxpool.max_pool1d`, with `return_indices` before `ceil_mode` as in torch.

    >>> MaxPool1d(2)(torch.arange(4.0).reshape(1, 4))
    tensor([[1., 3.]])
    """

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
    """The largest value in each window: `maxpool.max_pool2d`, with `return_indices` before `ceil_mode` as in torch.

    >>> MaxPool2d(2)(torch.arange(4.0).reshape(1, 2, 2))
    tensor([[[3.]]])
    """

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
    """The largest value in each window: `maxpool.max_pool3d`, with `return_indices` before `ceil_mode` as in torch.

    >>> MaxPool3d(2)(torch.arange(8.0).reshape(1, 2, 2, 2))
    tensor([[[[7.]]]])
    """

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
    """The smallest value in each window: `maxpool.min_pool1d`, with the arguments of `MaxPool1d`.

    >>> MinPool1d(2)(torch.arange(4.0).reshape(1, 4))
    tensor([[0., 2.]])
    """

    def forward(self, input: Tensor):
        return _functional.min_pool1d(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


class MinPool2d(_MinPool):
    """The smallest value in each window: `maxpool.min_pool2d`, with the arguments of `MaxPool2d`.

    >>> MinPool2d(2)(torch.arange(4.0).reshape(1, 2, 2))
    tensor([[[0.]]])
    """

    def forward(self, input: Tensor):
        return _functional.min_pool2d(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


class MinPool3d(_MinPool):
    """The smallest value in each window: `maxpool.min_pool3d`, with the arguments of `MaxPool3d`.

    >>> MinPool3d(2)(torch.arange(8.0).reshape(1, 2, 2, 2))
    tensor([[[[0.]]]])
    """

    def forward(self, input: Tensor):
        return _functional.min_pool3d(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


class AdaptiveMaxPool1d(torch.nn.AdaptiveMaxPool1d, metaclass=_EqualsNamesake):
    """The largest value in each of `output_size` bins: `maxpool.adaptive_max_pool1d` as a module.

    >>> AdaptiveMaxPool1d(1)(torch.arange(4.0).reshape(1, 4))
    tensor([[3.]])
    """

    def forward(self, input: Tensor):
        if torch.jit.is_scripting():
            return _torchs.adaptive_max_pool1d(input, self.output_size, self.return_indices)
        return _functional.adaptive_max_pool1d(input, self.output_size, self.return_indices)


class AdaptiveMaxPool2d(torch.nn.AdaptiveMaxPool2d, metaclass=_EqualsNamesake):
    """The largest value in each of `output_size` bins: `maxpool.adaptive_max_pool2d` as a module.

    >>> AdaptiveMaxPool2d(1)(torch.arange(4.0).reshape(1, 2, 2))
    tensor([[[3.]]])
    """

    def forward(self, input: Tensor):
        if torch.jit.is_scripting():
            return _torchs.adaptive_max_pool2d(input, self.output_size, self.return_indices)
        return _functional.adaptive_max_pool2d(input, self.output_size, self.return_indices)


class AdaptiveMaxPool3d(torch.nn.AdaptiveMaxPool3d, metaclass=_EqualsNamesake):
    """The largest value in each of `output_size` bins: `maxpool.adaptive_max_pool3d` as a module.

    >>> AdaptiveMaxPool3d(1)(torch.arange(8.0).reshape(1, 2, 2, 2))
    tensor([[[[7.]]]])
    """

    def forward(self, input: Tensor):
        if torch.jit.is_scripting():
            return _torchs.adaptive_max_pool3d(input, self.output_size, self.return_indices)
        return _functional.adaptive_max_pool3d(input, self.output_size, self.return_indices)


class MaxUnpool1d(_Unpooling, torch.nn.MaxUnpool1d, metaclass=_EqualsNamesake):
    """Zeros, with each value put at its index: `maxpool.max_unpool1d` as a module.

    >>> MaxUnpool1d(2)(torch.tensor([[5.0]]), torch.tensor([[1]]))
    tensor([[0., 5.]])
    """

    def forward(self, input: Tensor, indices: Tensor, output_size: list[int] | None = None):
        return _functional.max_unpool1d(input, indices, self.kernel_size, self.stride, self.padding, output_size)


class MaxUnpool2d(_Unpooling, torch.nn.MaxUnpool2d, metaclass=_EqualsNamesake):
    """Zeros, with each value put at its index: `maxpool.max_unpool2d` as a module.

    >>> MaxUnpool2d((1, 2))(torch.tensor([[[5.0]]]), torch.tensor([[[1]]]))
    tensor([[[0., 5.]]])
    """

    def forward(self, input: Tensor, indices: Tensor, output_size: list[int] | None = None):
        return _functional.max_unpool2d(input, indices, self.kernel_size, self.stride, self.padding, output_size)


class MaxUnpool3d(_Unpooling, torch.nn.MaxUnpool3d, metaclass=_EqualsNamesake):
    """Zeros, with each value put at its index: `maxpool.max_unpool3d` as a module.

    >>> MaxUnpool3d((1, 1, 2))(torch.tensor([[[[5.0]]]]), torch.tensor([[[[1]]]]))
    tensor([[[[0., 5.]]]])
    """

    def forward(self, input: Tensor, indices: Tensor, output_size: list[int] | None = None):
        return _functional.max_unpool3d(input, indices, self.kernel_size, self.stride, self.padding, output_size)
