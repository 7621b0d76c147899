"""Reads the window from its sizes, or from a layer of the user's model."""

from __future__ import annotations

import sys
from typing import Any, Protocol, cast

from .._core.arguments import Padding, Size, is_plain, parse_window
from .._core.geometry import Window
from .words import Words


class Layer(Protocol):
    """This stands for `MaxPool2d` in annotations, since torch may not be installed."""

    kernel_size: Any
    ceil_mode: bool


def window_of(
    sizes: Size | Layer, stride: Size | None, padding: Padding, dilation: Size, ceil_mode: bool, words: Words
) -> Window:
    others = (stride, padding, dilation, ceil_mode)
    nn = sys.modules.get("torch.nn")
    if nn is None or not isinstance(sizes, nn.Module):
        return parse_window(2, cast(Size, sizes), *others)
    if not isinstance(sizes, nn.MaxPool2d):
        raise TypeError(words("wrong_layer", kind=type(sizes).__name__))
    if not is_plain(others) or others != (None, 0, 1, False):
        raise TypeError(words("layer_and_sizes"))
    return parse_window(2, sizes.kernel_size, sizes.stride, sizes.padding, sizes.dilation, sizes.ceil_mode)
