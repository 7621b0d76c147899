"""`preview`, and the object that it returns."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from itertools import islice, product
from pathlib import Path
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arrays.hints import looks_like_photo
from .._atomic import replacing
from .._core.arguments import Padding, Size, parse_channel_axis
from .._core.errors import PoolingError, by, missing_extra
from .._core.geometry import Pooling, Shape, Window
from .._core.request import Request
from .._functional import max_pool2d
from .colours import ImagePair, coloured
from .inputs import accept, copied
from .layers import Layer, window_of
from .lesson import format_arguments
from .words import Words

Reader: TypeAlias = Callable[[tuple[int | slice, ...]], Any]

MOST_IMAGES = 64
MOST_PIXELS = 200_000_000


def preview(
    images: Any,
    kernel_size: Size | Layer,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    *,
    channel_axis: SupportsIndex | None = None,
    lang: str = "en",
) -> Preview:
    """Show an image, or the first 64 of a batch, before and after `max_pool2d`, at the same size on screen.

    Let a notebook display the result, or `.save("look.png")`. It needs the `image` extra.

    >>> preview(np.zeros((64, 48, 3)), 2)
    <Before: (64, 48, 3) -> After: (32, 24, 3); see it with .save('look.png')>

    Args:
        images: A NumPy array, nested lists or a tensor.
        kernel_size: The window's size, or a `MaxPool2d` layer in place of all the sizes.
        channel_axis: The axis of the colours. By default the last if the shape is a photo's, as in (H, W, 3), or the
            third from last if its size is 3, as in (N, 3, H, W). With no colours, each plane is a grey image.
        lang: "en" for English or "zh" for Chinese, or a tag such as "zh-CN".

    Raises:
        TypeError: An argument has the wrong type, or the images are a Dask array.
        PoolingError: `max_pool2d` would refuse the call as the caption gives it, or there is no image.
    """
    words = Words(lang)
    with words.translating_errors():
        window, array = window_of(kernel_size, stride, padding, dilation, ceil_mode, words), accept(images, words)
        return preview_of(tuple(array.shape), array.__getitem__, window, parse_channel_axis(channel_axis), words)


def preview_of(shape: Shape, read: Reader, window: Window, channel_axis: int | None, words: Words) -> Preview:
    """`read` takes a subscript, and is asked only for the images that are shown."""
    try:
        from .sheet import as_tiles, contact_sheet, with_available_font
    except ModuleNotFoundError as error:
        raise missing_extra("a preview", "pillow", "image") from error

    if channel_axis is None and looks_like_photo(shape, Request(window)):
        channel_axis = -1
    pooling = Request(window, channel_axis=channel_axis).fit(shape)
    _check_size(pooling, words)
    colours = _axis_of_colours(shape, channel_axis)
    whole = {*pooling.dims, colours}
    positions: list[Any] = [[slice(None)] if dim in whole else range(size) for dim, size in enumerate(shape)]

    def pair(subscript: tuple[int | slice, ...]) -> ImagePair:
        before = _colours_last(copied(read(subscript)), colours, pooling.dims)
        sizes = window.kernel_size, window.stride, window.padding, window.dilation
        return coloured(before, max_pool2d(before, *sizes, window.ceil_mode, channel_axis=-1))

    shown = list(islice(product(*(along[:MOST_IMAGES] for along in positions)), MOST_IMAGES))
    pairs = [as_tiles(pair(subscript), len(shown)) for subscript in shown]
    words = with_available_font(words)
    arguments = format_arguments(window, words)
    if channel_axis is not None:
        arguments += f"{words('between_arguments')}channel_axis={channel_axis}"
    notes = [arguments, *_remarks(pairs, math.prod(map(len, positions)), words)]
    captions = words("before", shape=shape), words("after", shape=pooling.output_shape)
    return Preview(contact_sheet(pairs, captions, notes, words), " -> ".join(captions), words)


class Preview:
    """Images before and after pooling, as `preview` returns them.

    >>> maxpool.preview([[0, 1], [1, 0]], 2).save("look.png")
    """

    def __init__(self, png: bytes, summary: str, words: Words) -> None:
        self._png, self._summary, self._words = png, summary, words

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .png file. A failure leaves the old file whole."""
        if Path(path).suffix.lower() != ".png":
            raise PoolingError(self._words("not_png", path=repr(os.fspath(path))))
        with replacing(path) as draft:
            draft.write_bytes(self._png)

    def __repr__(self) -> str:
        return self._words("preview", summary=self._summary)

    def _repr_png_(self) -> bytes:
        return self._png


def _check_size(pooling: Pooling, words: Words) -> None:
    if 0 in pooling.input_shape:
        raise PoolingError(words("no_plane", shape=pooling.input_shape))
    for plane in (pooling.plane, tuple(axis.size for axis in pooling.axes)):
        if math.prod(plane) > MOST_PIXELS:
            raise PoolingError(words("image_too_large", plane=by(plane), limit=f"{MOST_PIXELS:,}"))


def _axis_of_colours(shape: Shape, channel_axis: int | None) -> int | None:
    """More than four channels are feature maps rather than colours, so each is shown as a separate image."""
    if channel_axis is None:
        return len(shape) - 3 if shape[-3:-2] == (3,) else None
    return channel_axis % len(shape) if shape[channel_axis] <= 4 else None


def _colours_last(image: NDArray[Any], colours: int | None, dims: tuple[int, ...]) -> NDArray[Any]:
    return image[..., None] if colours is None else np.moveaxis(image, sum(dim < colours for dim in dims), -1)


def _remarks(pairs: list[ImagePair], count: int, words: Words) -> list[str]:
    applies = {
        "first_images": count > len(pairs),
        "stretched": any(pair.is_stretched for pair in pairs),
        "nan_colour": any(pair.has_nan for pair in pairs),
    }
    return [words(remark, shown=len(pairs), count=count) for remark, is_true in applies.items() if is_true]
