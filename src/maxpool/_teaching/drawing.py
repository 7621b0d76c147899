"""Draws the SVG's grids, where a tile is one square. Each mark has a shape of its own as well as a colour."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from .lesson import Lesson
from .svg import MUTED_COLOUR, TEXT_COLOUR, Graphic, element, row, text_width
from .walk import Box, Cell, Role, Step

BLUE, RED, AMBER, BROWN = "#2563eb", "#dc2626", "#fcd34d", "#92400e"
GREEN, VIOLET, GREY = "#047857", "#8b5cf6", "#94a3b8"

CELL_HEIGHT = 36
FONT_SIZE = 15
RULER = 20
EDGE = 3  # This leaves room for a window's border on the outermost cells.


class Style(NamedTuple):
    """How a tile is painted."""

    fill: str
    stroke: str
    colour: str = TEXT_COLOUR
    stroke_width: float | None = None
    dashes: str | None = None
    bold: bool = False


PLAIN = Style("#fff", "#cbd5e1")
FAINT = Style("#fff", "#e2e8f0", MUTED_COLOUR)
UNREAD = Style("#e8ecf2", "#cbd5e1", MUTED_COLOUR)
HOLE = Style("#e2e8f0", "none", "#475569")
WINNER = Style(AMBER, BROWN, "#451a03", 2, bold=True)
WOULD_BE_WINNER = Style("#fff", RED, RED, bold=True)
TIE = Style("none", BROWN, stroke_width=1.5, dashes="3 3")
RESULT = Style("#fef3c7", "#e0b040", "#451a03")
DROPPED = Style("#fff", RED, RED, dashes="4 3")
HAS_GRADIENT = Style("#d1fae5", GREEN, "#064e3b", bold=True)
PADDING = Style("#f1f5f9", "#cbd5e1")
OVERHANG = Style("none", VIOLET, dashes="1.5 3")


class Grid(NamedTuple):
    """Where the cells of `box` lie in a graphic, with `margin` above and to the left."""

    box: Box
    cell_width: int
    margin: int = RULER

    @classmethod
    def for_texts(cls, box: Box, texts: Iterable[str]) -> Grid:
        widest = max((text_width(text, FONT_SIZE) for text in texts), default=0)
        return cls(box, max(CELL_HEIGHT, 2 * round(widest / 2) + 14))

    def area(self, box: Box, inset: float = 0) -> tuple[float, float, float, float]:
        """The left, top, width and height of some cells."""
        x = self.margin + (box.columns.start - self.box.columns.start) * self.cell_width
        y = self.margin + (box.rows.start - self.box.rows.start) * CELL_HEIGHT
        width, height = len(box.columns) * self.cell_width, len(box.rows) * CELL_HEIGHT
        return x + inset, y + inset, width - 2 * inset, height - 2 * inset

    def tile_area(self, cell: Cell) -> tuple[float, float, float, float]:
        return self.area(Box.around(cell), inset=2)

    def graphic(self, body: str, numbered: Box | None = None) -> Graphic:
        """Finish the grid that `body` draws, with row and column numbers for the box `numbered`."""
        x, y, width, height = self.area(self.box)
        if numbered:
            body = self._rulers(numbered) + body
        return Graphic(
            x + width + EDGE, y + height + EDGE, element("g", body, text_anchor="middle", font_size=FONT_SIZE)
        )

    def tile(self, cell: Cell, style: Style, text: str = "") -> str:
        x, y, width, height = self.tile_area(cell)
        paint = {"fill": style.fill, "stroke": style.stroke, "stroke_width": style.stroke_width}
        tile = element("rect", x=x, y=y, width=width, height=height, rx=6, **paint, stroke_dasharray=style.dashes)
        if text:
            weight = "bold" if style.bold else None
            tile += element("text", text, x=x + width / 2, y=y + height / 2 + 5, fill=style.colour, font_weight=weight)
        return tile

    def padding(self, cell: Cell) -> str:
        x, y, width, height = self.area(Box.around(cell), inset=4)
        strokes = ""
        for reach in range(7, int(width + height), 7):
            right, down = min(reach, width), min(reach, height)
            strokes += f"M{x + right:g} {y + reach - right:g}L{x + reach - down:g} {y + down:g}"
        return self.tile(cell, PADDING) + element("path", d=strokes, stroke=GREY)

    def overhang(self, cell: Cell) -> str:
        x, y, width, height = self.tile_area(cell)
        waves = "".join(f"M{x + width / 2 - 9:g} {y + height / 2 + drop:g}q3-4 6 0t6 0t6 0" for drop in (-6, 0, 6))
        return self.tile(cell, OVERHANG) + element("path", d=waves, fill="none", stroke=VIOLET, opacity=0.75)

    def unread(self, cell: Cell, text: str) -> str:
        x, y, width, _ = self.tile_area(cell)
        folded_corner = element("path", d=f"M{x + width - 10:g} {y:g}h4q6 0 6 6v4z", fill=GREY)
        return self.tile(cell, UNREAD, text) + folded_corner

    def hole(self, cell: Cell, text: str = "") -> str:
        """The cross is in a corner, so the number can still be read."""
        x, y, _, _ = self.tile_area(cell)
        cross = element("path", d=f"M{x + 2:g} {y + 2:g}l6 6m0-6l-6 6", stroke=MUTED_COLOUR, stroke_width=1.5)
        return self.tile(cell, HOLE, text) + cross

    def dropped(self, cell: Cell, text: str) -> str:
        x, y, width, _ = self.tile_area(cell)
        cross = element("path", d=f"M{x + width - 9:g} {y + 4:g}l5 5m0-5l-5 5", stroke=RED, stroke_width=1.5)
        return self.tile(cell, DROPPED, text) + cross

    def window(self, outline: Box, *, kept: bool) -> str:
        x, y, width, height = self.area(outline)
        colour, tint, dashes = (BLUE, 0.1, None) if kept else (RED, 0.05, "7 4")
        paint = {
            "fill": colour,
            "fill_opacity": tint,
            "stroke": colour,
            "stroke_width": 2.5,
            "stroke_dasharray": dashes,
        }
        return element("rect", x=x, y=y, width=width, height=height, rx=8, **paint)

    def _rulers(self, numbered: Box) -> str:
        numbers = ""
        for position in (position for position in self.box.rows if position in numbered.rows):
            _, y, _, height = self.tile_area((position, 0))
            numbers += element("text", str(position), x=self.margin / 2 - 1, y=y + height / 2 + 4)
        for position in (position for position in self.box.columns if position in numbered.columns):
            x, _, width, _ = self.tile_area((0, position))
            numbers += element("text", str(position), x=x + width / 2, y=self.margin - 7)
        return element("g", numbers, font_size=12, fill=MUTED_COLOUR)


class Artist:
    """Draws the grids of one lesson."""

    def __init__(self, lesson: Lesson) -> None:
        self.walk, self.format = lesson.walk, lesson.formatter.short
        self.grid = Grid.for_texts(self.walk.drawn_box, map(self.format, self.walk.numbers))
        # An empty window gives the type's lowest number, which may be longer than any in the input.
        outputs = Grid.for_texts(self.walk.ceil_box, (self.format(step.value) for step in self.walk.steps))
        self._outputs = outputs._replace(cell_width=max(outputs.cell_width, self.grid.cell_width))

    def input(self, step: Step | None = None, box: Box | None = None) -> Graphic:
        """Draw the input with its padding and overhang, or the part in `box`, and a step's window on it."""
        grid = self.grid._replace(box=box or self.walk.drawn_box)
        holes = set(self.walk.holes(step) if step else ())
        body = "".join(self._input_tile(grid, cell, is_hole=cell in holes) for cell in grid.box.cells)
        return grid.graphic(body + (self._window(step, grid) if step else ""), self.walk.input_box)

    def _window(self, step: Step, grid: Grid) -> str:
        """Draw a step's window, ties and winner, which go on top of the input."""
        walk = self.walk
        marks = grid.window(walk.outline(step), kept=step.kept)
        marks += "".join(grid.tile(cell, TIE) for cell in walk.ties(step))
        style = WINNER if step.kept else WOULD_BE_WINNER
        return marks + (grid.tile(step.winner, style, self.format(step.value)) if step.winner else "")

    def output(self, box: Box, upto: Step | None = None) -> Graphic:
        """Draw the output, or the part that has been computed by the step `upto`."""
        grid = self._outputs._replace(box=box)

        def draw(step: Step) -> str:
            if upto and step.output > upto.output:
                return grid.tile(step.output, FAINT) if step.kept else ""
            return self._result_tile(grid, step, WINNER if step is upto else RESULT, self.format(step.value))

        return self._by_step(grid, draw)

    def value(self, step: Step) -> Graphic:
        grid = self._outputs._replace(box=Box.around(step.output), margin=EDGE)
        return grid.graphic(self._result_tile(grid, step, WINNER, self.format(step.value)))

    def indices(self, box: Box) -> Graphic:
        grid = Grid.for_texts(box, (str(step.index) for step in self.walk.steps))
        return self._by_step(grid, lambda step: self._result_tile(grid, step, PLAIN, str(step.index)))

    def gradient(self) -> Graphic:
        totals = self.walk.gradient
        grid = Grid.for_texts(self.walk.input_box, map(str, totals.values()))
        tiles = [grid.tile(cell, HAS_GRADIENT if totals[cell] else FAINT, str(totals[cell])) for cell in grid.box.cells]
        return grid.graphic("".join(tiles), grid.box)

    def _input_tile(self, grid: Grid, cell: Cell, *, is_hole: bool) -> str:
        role = self.walk.role(cell)
        text = self.format(self.walk.number(cell)) if self.walk.input_box.holds(cell) else ""
        if is_hole:
            return grid.hole(cell, text)
        if role is Role.PADDING:
            return grid.padding(cell)
        if role is Role.OVERHANG:
            return grid.overhang(cell)
        return grid.unread(cell, text) if role is Role.UNREAD else grid.tile(cell, PLAIN, text)

    def _result_tile(self, grid: Grid, step: Step, style: Style, text: str) -> str:
        return grid.tile(step.output, style, text) if step.kept else grid.dropped(step.output, text)

    def _by_step(self, grid: Grid, draw: Callable[[Step], str]) -> Graphic:
        steps = [step for step in self.walk.steps if grid.box.holds(step.output)]
        return grid.graphic("".join(map(draw, steps)), self.walk.output_box)


def swatch(mark: str) -> Graphic:
    """Draw one mark by itself, for the legend."""
    cell = (0, 0)
    grid = Grid(Box.around(cell), CELL_HEIGHT, EDGE)
    bodies = {
        "window": grid.window(grid.box, kept=True),
        "dropped": grid.window(grid.box, kept=False),
        "winner": grid.tile(cell, WINNER),
        "would_be_winner": grid.tile(cell, WOULD_BE_WINNER),
        "tie": grid.tile(cell, TIE),
        "padding": grid.padding(cell),
        "overhang": grid.overhang(cell),
        "hole": grid.hole(cell),
        "unread": grid.unread(cell, ""),
    }
    graphic, scale = grid.graphic(bodies[mark]), 2 / 3
    return Graphic(
        graphic.width * scale, graphic.height * scale, element("g", graphic.body, transform=f"scale({scale:g})")
    )


def with_arrow(before: Graphic, after: Graphic) -> Graphic:
    shape = element("path", d="M1 8h20m-7-7l7 7l-7 7", fill="none", stroke=GREY, stroke_width=2, stroke_linecap="round")
    return row([before, Graphic(22, 16, shape), after], gap=8)
