"""Pictures that know their size, and the few ways to put them together.

They use no ids, styles or filters, so they survive slide software, and any number can share a page.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple
from unicodedata import east_asian_width

FONTS = "'Segoe UI','Helvetica Neue',Arial,'PingFang SC','Microsoft YaHei','Noto Sans CJK SC',sans-serif"
INK, SOFT_INK = "#1e293b", "#5b6b82"

# A line may break after a space or a Chinese character, but not before Chinese punctuation.
_UNBREAKABLE = re.compile(r"(?:[\x21-\xff]+|[^\x00-\xff])[，。、：；）]* *")


class Picture(NamedTuple):
    width: float
    height: float
    body: str

    def at(self, x: float, y: float) -> str:
        return element("g", self.body, transform=f"translate({x:g} {y:g})")

    def document(self, title: str = "", **attributes: object) -> str:
        return element(
            "svg",
            (element("title", escape(title)) if title else "") + self.body,
            xmlns="http://www.w3.org/2000/svg",
            width=self.width,
            height=self.height,
            viewBox=f"0 0 {self.width:g} {self.height:g}",
            font_family=FONTS,
            **attributes,
        )


def element(tag: str, markup: str = "", /, **attributes: object) -> str:
    """An SVG or HTML element. `stroke_width` becomes `stroke-width`, `class_` becomes `class`, and None is left out."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{written}/>" if tag in ("rect", "path") else f"<{tag}{written}>{markup}</{tag}>"


def _attribute(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else escape(str(value), quote=False).replace('"', "&quot;")


def typeset(text: str) -> str:
    """Text as markup, with real multiplication signs for the console's `*` and `x`."""
    return escape(re.sub(r"(?<= )\*(?= )|(?<=\d)x(?=\d)", "×", text), quote=False)


def text_width(text: str, size: float) -> float:
    """A generous guess, since the reader's fonts are unknown."""
    return size * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if east_asian_width(letter) in "WF":
        return 1.0
    return 0.34 if letter in " .,:;()[]'iljtfr" else 0.85 if letter in "mwMW" else 0.62


def line(text: str, size: float = 13, fill: str = INK, *, bold: bool = False) -> Picture:
    body = element("text", typeset(text), y=size * 1.1, font_size=size, fill=fill, font_weight=600 if bold else None)
    return Picture(text_width(text, size) * (1.06 if bold else 1), size * 1.5, body)


def paragraph(text: str, width: float, size: float = 13, fill: str = INK, *, bold: bool = False) -> Picture:
    lines = [""]
    for piece in _UNBREAKABLE.findall(text):
        if lines[-1] and line(lines[-1] + piece.rstrip(), size, bold=bold).width > width:
            lines.append("")
        lines[-1] += piece
    return column([line(text.rstrip(), size, fill, bold=bold) for text in lines])


def row(pictures: Sequence[Picture], gap: float = 0, *, centred: bool = True) -> Picture:
    height, x, body = max(picture.height for picture in pictures), 0.0, []
    for picture in pictures:
        body.append(picture.at(x, (height - picture.height) / 2 if centred else 0))
        x += picture.width + gap
    return Picture(x - gap, height, "".join(body))


def column(pictures: Sequence[Picture], gap: float = 0) -> Picture:
    y, body = 0.0, []
    for picture in pictures:
        body.append(picture.at(0, y) if y else picture.body)
        y += picture.height + gap
    return Picture(max(picture.width for picture in pictures), y - gap, "\n".join(body))


def flow(pictures: Iterable[Picture], width: float, gap: float, row_gap: float) -> Picture:
    """Pictures from left to right, in as many rows as `width` needs."""
    rows: list[list[Picture]] = [[]]
    for picture in pictures:
        if rows[-1] and sum(earlier.width + gap for earlier in rows[-1]) + picture.width > width:
            rows.append([])
        rows[-1].append(picture)
    return column([row(members, gap, centred=False) for members in rows], row_gap)


def framed(picture: Picture, margin: float, fill: str, stroke: str) -> Picture:
    width, height = picture.width + 2 * margin, picture.height + 2 * margin
    frame = element("rect", x=0.5, y=0.5, width=width - 1, height=height - 1, rx=12, fill=fill, stroke=stroke)
    return Picture(width, height, frame + picture.at(margin, margin))
