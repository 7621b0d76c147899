"""Draws the pictures and the playgrounds of the docs: python scripts/draw_pictures.py [FOLDER]"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from draw_filters import draw_filters
from PIL import Image, ImageDraw

import maxpool

MATRIX = [[1, 2, 0, 3, 1], [0, 1, 2, 3, 1], [1, 2, 1, 0, 0], [5, 2, 3, 1, 1], [2, 1, 0, 1, 1]]

SIDE = 64


def night(rng: np.random.Generator) -> Image.Image:
    """Bright specks on a dark ground, which pooling keeps and enlarges."""
    image = sky((8, 12, 48), (60, 40, 110))
    pen = ImageDraw.Draw(image)
    pen.point([(x, y) for x, y in rng.integers(0, SIDE, (36, 2)).tolist()], "#fff7d6")
    pen.ellipse((40, 8, 54, 22), "#fde68a")
    pen.polygon([(0, 64), (0, 54), (14, 40), (28, 54), (42, 44), (64, 58), (64, 64)], "#0b1026")
    return image


def boat() -> Image.Image:
    """Thin dark lines on a bright ground, which pooling loses."""
    image = sky((110, 190, 250), (235, 245, 255))
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 48, 64, 64), "#1d5fb8")
    pen.polygon([(12, 44), (52, 44), (45, 53), (19, 53)], "#7c2d12")
    pen.polygon([(34, 10), (34, 40), (53, 40)], "#ffffff")
    pen.polygon([(29, 16), (29, 40), (13, 40)], "#ef4444")
    pen.line((31, 5, 31, 44), "#1e293b")
    for x, y in ((6, 10), (15, 6), (50, 12)):
        pen.line((x, y, x + 3, y + 2, x + 6, y), "#1e293b")
    return image


def flower() -> Image.Image:
    image = sky((20, 90, 60), (120, 180, 70))
    pen = ImageDraw.Draw(image)
    pen.line((32, 30, 30, 64), "#14532d", 3)
    for angle in np.linspace(0, 2 * np.pi, 7, endpoint=False):
        x, y = round(32 + 14 * np.sin(angle)), round(27 - 14 * np.cos(angle))
        pen.ellipse((x - 7, y - 7, x + 7, y + 7), "#f9a8d4", "#be185d")
    pen.ellipse((24, 19, 40, 35), "#facc15", "#92400e")
    return image


def rings() -> Image.Image:
    """Red, green and blue side by side. Each channel is pooled by itself, so new colours appear where they meet."""
    y, x = np.mgrid[:SIDE, :SIDE]
    bands = (np.hypot(x - SIDE / 2, y - SIDE / 2) // 8).astype(int) % 3
    return Image.fromarray(np.array([(225, 50, 55), (30, 185, 90), (45, 80, 215)], np.uint8)[bands])


def sky(top: tuple[int, int, int], bottom: tuple[int, int, int]) -> Image.Image:
    colours = np.linspace(top, bottom, SIDE).astype(np.uint8)
    return Image.fromarray(np.repeat(colours[:, None], SIDE, axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).resolve().parents[1] / "docs")
    folder = parser.parse_args().folder
    images, generated = folder / "images", folder / "generated"
    images.mkdir(parents=True, exist_ok=True)
    generated.mkdir(exist_ok=True)
    draw_filters(images)

    batch = np.stack([np.asarray(image) for image in (night(np.random.default_rng(0)), boat(), flower(), rings())])
    for lang, mark in (("en", ""), ("zh", ".zh")):
        walk = maxpool.explain(MATRIX, 3, ceil_mode=True, lang=lang)
        walk.save(generated / f"playground{mark}.html")
        walk.save(images / f"walk{mark}.svg")
        maxpool.explain(MATRIX, 3, lang=lang).save(images / f"walk-floor{mark}.svg")
        maxpool.preview(batch, 3, ceil_mode=True, channel_axis=-1, lang=lang).save(images / f"batch{mark}.png")


if __name__ == "__main__":
    main()
