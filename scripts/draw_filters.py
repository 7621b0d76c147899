"""The pictures of docs/ndimage.md, for draw_pictures.py. Every panel is a result of `maxpool.ndimage`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from maxpool import ndimage

PANEL, GAP, CAPTION, COLUMNS = 216, 12, 28, 4


def draw_filters(images: Path) -> None:
    peaks = np.zeros((54, 54), np.uint8)
    peaks[14, 13], peaks[22, 24], peaks[40, 49] = 255, 170, 110
    ring = ndimage.disk(8) & ~np.pad(ndimage.disk(6), 2)
    panels = {
        "input": peaks,
        "size=17": ndimage.grey_dilation(peaks, 17),
        "footprint=disk(8)": ndimage.grey_dilation(peaks, footprint=ndimage.disk(8)),
        'a ring, with mode="wrap"': ndimage.grey_dilation(peaks, footprint=ring, mode="wrap"),
    }
    sheet(panels).save(images / "footprints.png")

    scene = specimen()
    names = "grey_erosion grey_opening white_tophat morphological_gradient grey_dilation grey_closing black_tophat"
    panels = {name: getattr(ndimage, name)(scene, footprint=ndimage.disk(3)) for name in names.split()}
    sheet({"input": scene} | panels).save(images / "morphology.png")


def specimen() -> NDArray[np.uint8]:
    """Bright specks and a thread, and shapes with dark holes and a crack, on a ground that is unevenly lit."""
    image = Image.fromarray(np.tile(np.linspace(10, 100, 108).astype(np.uint8), (108, 1)))
    pen = ImageDraw.Draw(image)
    pen.ellipse((10, 10, 58, 58), 215)
    pen.rectangle((60, 64, 98, 96), 240)
    pen.line((14, 96, 44, 70), 220, 2)
    pen.line((78, 64, 82, 88), 70, 2)
    for x, y, shade in (72, 14, 250), (92, 28, 250), (76, 44, 250), (12, 72, 200), (24, 26, 40), (40, 38, 40):
        pen.ellipse((x, y, x + 4, y + 4), shade)
    return np.asarray(image)


def sheet(panels: Mapping[str, NDArray[Any]]) -> Image.Image:
    width, height = PANEL + GAP, PANEL + CAPTION
    page = Image.new("L", (COLUMNS * width + GAP, len(panels) // COLUMNS * height + GAP), 255)
    for number, (caption, cells) in enumerate(panels.items()):
        left, top = GAP + number % COLUMNS * width, CAPTION + number // COLUMNS * height
        page.paste(Image.fromarray(cells).resize((PANEL, PANEL), Image.Resampling.NEAREST), (left, top))
        ImageDraw.Draw(page).text((left, top - 7), caption, 0, ImageFont.load_default(15), "ls")
    return page
