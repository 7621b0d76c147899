"""Lays a preview's images out as one PNG. Only this file needs Pillow."""

from __future__ import annotations

import io
import math
import warnings
from contextlib import suppress
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .._core.geometry import ceil_div
from .colours import ImagePair
from .svg import MUTED_COLOUR, TEXT_COLOUR
from .words import Words

Font: TypeAlias = ImageFont.FreeTypeFont | ImageFont.ImageFont

MARGIN, GAP, CAPTION, NOTE = 24, 8, 36, 26
CAPTION_SIZE, NOTE_SIZE = 22, 17
LONGEST_ROW, ROW_WIDTH, BLOCK_WIDTH = 8, 1080, 640

# Pillow's own font has no Chinese. These come with Linux, Windows and macOS.
CHINESE_FONTS = (
    "NotoSansCJK-Regular.ttc",
    "NotoSansCJKsc-Regular.otf",
    "wqy-microhei.ttc",
    "wqy-zenhei.ttc",
    "msyh.ttc",
    "simsun.ttc",
    "Hiragino Sans GB.ttc",
    "STHeiti Light.ttc",
)


def with_available_font(words: Words) -> Words:
    """Return `words`, or English if no installed font can write its language."""
    if words.lang == "zh" and _chinese_font(NOTE_SIZE) is None:
        warnings.warn(words("no_font"), stacklevel=4)
        return Words("en")
    return words


def as_tiles(pair: ImagePair, count: int) -> ImagePair:
    """Resize both images to the size that they have on a sheet of `count` pairs."""
    size = _tile_size(pair.before, (ROW_WIDTH if _is_row(count) else BLOCK_WIDTH) // _column_count(count) - GAP)
    # A box filter averages when it shrinks, and leaves pixels square when it enlarges.
    before, after = (
        np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BOX)) for pixels in (pair.before, pair.after)
    )
    return pair._replace(before=before, after=after)


def contact_sheet(tiles: list[ImagePair], captions: tuple[str, str], notes: list[str], words: Words) -> bytes:
    blocks = [_block([pair.before for pair in tiles]), _block([pair.after for pair in tiles])]
    large, small = _font(words, CAPTION_SIZE), _font(words, NOTE_SIZE)
    width = max(blocks[0].width, *(math.ceil(large.getlength(caption)) for caption in captions)) + MARGIN
    height = CAPTION + blocks[0].height + MARGIN
    corners = [(MARGIN, MARGIN), (MARGIN, MARGIN + height) if _is_row(len(tiles)) else (2 * MARGIN + width, MARGIN)]
    right = max(corners[1][0] + width, *(math.ceil(small.getlength(note)) + 2 * MARGIN for note in notes))
    bottom = corners[1][1] + height - GAP

    sheet = Image.new("RGB", (right, bottom + NOTE * len(notes) + MARGIN - GAP), "white")
    pen = ImageDraw.Draw(sheet)
    for (x, y), caption, block in zip(corners, captions, blocks, strict=True):
        pen.text((x, y), caption, TEXT_COLOUR, large)
        sheet.paste(block, (x, y + CAPTION))
    for number, note in enumerate(notes):
        pen.text((MARGIN, bottom + number * NOTE), note, MUTED_COLOUR, small)
    png = io.BytesIO()
    sheet.save(png, "PNG")
    return png.getvalue()


def _is_row(count: int) -> bool:
    """A few images make two rows, one above the other. One image, or many, make two blocks side by side."""
    return 1 < count <= LONGEST_ROW


def _column_count(count: int) -> int:
    return count if _is_row(count) else math.ceil(math.sqrt(count))


def _tile_size(pixels: NDArray[np.uint8], longest: int) -> tuple[int, int]:
    height, width = pixels.shape[:2]
    scale = longest / max(height, width)
    if scale > 2:
        scale = math.floor(scale)  # A fractional scale would make the pixels visibly differ in size.
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _block(tiles: list[NDArray[np.uint8]]) -> Image.Image:
    columns, height, width = _column_count(len(tiles)), tiles[0].shape[0] + GAP, tiles[0].shape[1] + GAP
    block = Image.new("RGB", (columns * width - GAP, ceil_div(len(tiles), columns) * height - GAP), "white")
    for number, image in enumerate(map(Image.fromarray, tiles)):
        block.paste(image, (number % columns * width, number // columns * height), image)
    return block


def _font(words: Words, size: int) -> Font:
    return (words.lang == "zh" and _chinese_font(size)) or ImageFont.load_default(size)


@cache
def _chinese_font(size: int) -> Font | None:
    for name in CHINESE_FONTS:
        with suppress(OSError):
            # The Noto collection has Japanese first, and simplified Chinese third.
            return ImageFont.truetype(name, size, index=2 if name == CHINESE_FONTS[0] else 0)
    return None
