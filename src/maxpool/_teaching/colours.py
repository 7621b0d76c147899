"""Converts numbers to colours. An image has one scale before and after pooling, so brighter always means larger."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAGENTA = (255, 0, 255, 255)


class ImagePair(NamedTuple):
    """An image before and after pooling, each as (H, W, 4) RGBA."""

    before: NDArray[np.uint8]
    after: NDArray[np.uint8]
    is_stretched: bool
    has_nan: bool


def coloured(before: NDArray[Any], after: NDArray[Any]) -> ImagePair:
    """Colour two (H, W, C) images, whose channels are grey or RGB, with or without alpha."""
    if before.dtype == np.uint8:
        return ImagePair(_rgba(before), _rgba(after), is_stretched=False, has_nan=False)
    finite = before[np.isfinite(before)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    is_stretched = low < 0 or high > 1
    if not is_stretched:
        low, high = 0.0, 1.0
    return ImagePair(_scaled(before, low, high), _scaled(after, low, high), is_stretched, bool(np.isnan(before).any()))


def _scaled(cells: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    # The values are halved, since the difference of two finite floats can overflow.
    with np.errstate(all="ignore"):
        share = (cells.astype(np.float64) / 2 - black / 2) / (white / 2 - black / 2)
    # An image that has one value throughout gives 0 / 0, which is drawn as mid grey.
    pixels = _rgba(np.rint(np.nan_to_num(share.clip(0, 1), nan=0.5) * 255).astype(np.uint8))
    pixels[np.isnan(cells).any(axis=-1)] = MAGENTA
    return pixels


def _rgba(levels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    channels = levels.shape[-1]
    pixels = np.full((*levels.shape[:2], 4), 255, np.uint8)
    pixels[..., :3] = levels[..., : 3 if channels > 2 else 1]
    if channels in (2, 4):
        pixels[..., 3] = levels[..., -1]
    return pixels
