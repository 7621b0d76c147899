"""SVG graphics that know their size, and the functions that lay them out in rows and columns.

They use no ids, styles or filters, so they survive slide software, and any number can share a page.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple
from unicodedata import east_asian_width

FONTS = "'Segoe UI','Helvetica Neue',Arial,'PingFang SC','Microsoft YaHei','Noto Sans CJK SC',sans-serif"
TEXT_COLOUR, MUTED_COLOUR = "#1e293b", "#5b6b82"

# A line may break after a space or a Chinese character, but not before Chinese punctuation.
_UNBREAKABLE = re.compile(r"(?:[\x21-\xff]+|[^\x00-\xff])[，。、：；）]* *")


class Graphic(NamedTuple):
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
    """Write an SVG or HTML element. `stroke_width` becomes `stroke-width`, `class_` is `class`, and None is omitted."""
    pairs = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{pairs}/>" if tag in ("rect", "path") else f"<{tag}{pairs}>{markup}</{tag}>"


def _attribute(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else escape(str(value), quote=False).replace('"', "&quot;")


def typeset(text: str) -> str:
    """Escape text as markup, with real multiplication signs for the console's `*` and `x`."""
    return escape(re.sub(r"(?<= )\*(?= )|(?<=\d)x(?=\d)", "×", text), quote=False)


def text_width(text: str, size: float) -> float:
    """Estimate the width generously, since the reader's fonts are unknown."""
    return size * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if east_asian_width(letter) in "WF":
        return 1.0
    return 0.34 if letter in " .,:;()[]'iljtfr" else 0.85 if letter in "mwMW" else 0.62


def line(text: str, size: float = 13, fill: str = TEXT_COLOUR, *, bold: bool = False) -> Graphic:
    body = element("text", typeset(text), y=size * 1.1, font_size=size, fill=fill, font_weight=600 if bold else None)
    return Graphic(text_width(text, size) * (1.06 if bold else 1), size * 1.5, body)


def paragraph(text: str, width: float, size: float = 13, fill: str = TEXT_COLOUR, *, bold: bool = False) -> Graphic:
    lines = [""]
    for piece in _UNBREAKABLE.findall(text):
        if lines[-1] and line(lines[-1] + piece.rstrip(), size, bold=bold).width > width:
            lines.append("")
        lines[-1] += piece
    return column([line(text.rstrip(), size, fill, bold=bold) for text in lines])


def row(graphics: Sequence[Graphic], gap: float = 0, *, centred: bool = True) -> Graphic:
    height, x, body = max(graphic.height for graphic in graphics), 0.0, []
    for graphic in graphics:
        body.append(graphic.at(x, (height - graphic.height) / 2 if centred else 0))
        x += graphic.width + gap
    return Graphic(x - gap, height, "".join(body))


def column(graphics: Sequence[Graphic], gap: float = 0) -> Graphic:
    y, body = 0.0, []
    for graphic in graphics:
        body.append(graphic.at(0, y) if y else graphic.body)
        y += graphic.height + gap
    return Graphic(max(graphic.width for graphic in graphics), y - gap, "\n".join(body))


def flow(graphics: Iterable[Graphic], width: float, gap: float, row_gap: float) -> Graphic:
    """Lay graphics out from left to right, in as many rows as `width` needs."""
    rows: list[list[Graphic]] = [[]]
    for graphic in graphics:
        if rows[-1] and sum(earlier.width + gap for earlier in rows[-1]) + graphic.width > width:
            rows.append([])
        rows[-1].append(graphic)
    return column([row(members, gap, centred=False) for members in rows], row_gap)


def framed(graphic: Graphic, margin: float, fill: str, stroke: str) -> Graphic:
    width, height = graphic.width + 2 * margin, graphic.height + 2 * margin
    frame = element("rect", x=0.5, y=0.5, width=width - 1, height=height - 1, rx=12, fill=fill, stroke=stroke)
    return Graphic(width, height, frame + graphic.at(margin, margin))
