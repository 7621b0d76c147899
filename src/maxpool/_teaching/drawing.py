"""The grids that the SVG is made of. Each mark has a shape of its own as well as a colour."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from .lesson import Lesson
from .svg import INK, SOFT_INK, Picture, element, row, text_width
from .walk import Box, Cell, Role, Step

BLUE, RED, AMBER, BROWN = "#2563eb", "#dc2626", "#fcd34d", "#92400e"
GREEN, VIOLET, GREY = "#047857", "#8b5cf6", "#94a3b8"

CELL_HEIGHT = 36
FONT_SIZE = 15
RULER = 20
EDGE = 3  # Room for a window's border on the outermost cells.


class Look(NamedTuple):
    """How a tile is painted."""

    fill: str
    stroke: str
    ink: str = INK
    stroke_width: float | None = None
    dashes: str | None = None
    bold: bool = False


PLAIN = Look("#fff", "#cbd5e1")
FAINT = Look("#fff", "#e2e8f0", SOFT_INK)
UNREAD = Look("#e8ecf2", "#cbd5e1", SOFT_INK)
HOLE = Look("#e2e8f0", "none", "#475569")
WINNER = Look(AMBER, BROWN, "#451a03", 2, bold=True)
WOULD_BE_WINNER = Look("#fff", RED, RED, bold=True)
TIE = Look("none", BROWN, stroke_width=1.5, dashes="3 3")
RESULT = Look("#fef3c7", "#e0b040", "#451a03")
DROPPED = Look("#fff", RED, RED, dashes="4 3")
FED = Look("#d1fae5", GREEN, "#064e3b", bold=True)
PADDING = Look("#f1f5f9", "#cbd5e1")
OVERHANG = Look("none", VIOLET, dashes="1.5 3")


class Grid(NamedTuple):
    """Where the cells of `box` lie in a picture, with `margin` above and to the left."""

    box: Box
    cell_width: int
    margin: int = RULER

    @classmethod
    def for_labels(cls, box: Box, labels: Iterable[str]) -> Grid:
        widest = max((text_width(label, FONT_SIZE) for label in labels), default=0)
        return cls(box, max(CELL_HEIGHT, 2 * round(widest / 2) + 14))

    def area(self, box: Box, inset: float = 0) -> tuple[float, float, float, float]:
        """The left, top, width and height of some cells."""
        x = self.margin + (box.columns.start - self.box.columns.start) * self.cell_width
        y = self.margin + (box.rows.start - self.box.rows.start) * CELL_HEIGHT
        width, height = len(box.columns) * self.cell_width, len(box.rows) * CELL_HEIGHT
        return x + inset, y + inset, width - 2 * inset, height - 2 * inset

    def face(self, cell: Cell) -> tuple[float, float, float, float]:
        return self.area(Box.around(cell), inset=2)

    def picture(self, body: str, ruled: Box | None = None) -> Picture:
        """`body`, with the rows and columns of `ruled` numbered."""
        x, y, width, height = self.area(self.box)
        if ruled:
            body = self._rulers(ruled) + body
        return Picture(
            x + width + EDGE, y + height + EDGE, element("g", body, text_anchor="middle", font_size=FONT_SIZE)
        )

    def tile(self, cell: Cell, look: Look, label: str = "") -> str:
        x, y, width, height = self.face(cell)
        paint = {"fill": look.fill, "stroke": look.stroke, "stroke_width": look.stroke_width}
        tile = element("rect", x=x, y=y, width=width, height=height, rx=6, **paint, stroke_dasharray=look.dashes)
        if label:
            weight = "bold" if look.bold else None
            tile += element("text", label, x=x + width / 2, y=y + height / 2 + 5, fill=look.ink, font_weight=weight)
        return tile

    def padding(self, cell: Cell) -> str:
        x, y, width, height = self.area(Box.around(cell), inset=4)
        strokes = ""
        for reach in range(7, int(width + height), 7):
            right, down = min(reach, width), min(reach, height)
            strokes += f"M{x + right:g} {y + reach - right:g}L{x + reach - down:g} {y + down:g}"
        return self.tile(cell, PADDING) + element("path", d=strokes, stroke=GREY)

    def overhang(self, cell: Cell) -> str:
        x, y, width, height = self.face(cell)
        waves = "".join(f"M{x + width / 2 - 9:g} {y + height / 2 + drop:g}q3-4 6 0t6 0t6 0" for drop in (-6, 0, 6))
        return self.tile(cell, OVERHANG) + element("path", d=waves, fill="none", stroke=VIOLET, opacity=0.75)

    def unread(self, cell: Cell, label: str) -> str:
        x, y, width, _ = self.face(cell)
        folded_corner = element("path", d=f"M{x + width - 10:g} {y:g}h4q6 0 6 6v4z", fill=GREY)
        return self.tile(cell, UNREAD, label) + folded_corner

    def hole(self, cell: Cell, label: str = "") -> str:
        """The cross is in a corner, so the number can still be read."""
        x, y, _, _ = self.face(cell)
        cross = element("path", d=f"M{x + 2:g} {y + 2:g}l6 6m0-6l-6 6", stroke=SOFT_INK, stroke_width=1.5)
        return self.tile(cell, HOLE, label) + cross

    def dropped(self, cell: Cell, label: str) -> str:
        x, y, width, _ = self.face(cell)
        cross = element("path", d=f"M{x + width - 9:g} {y + 4:g}l5 5m0-5l-5 5", stroke=RED, stroke_width=1.5)
        return self.tile(cell, DROPPED, label) + cross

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

    def _rulers(self, ruled: Box) -> str:
        numbers = ""
        for place in (place for place in self.box.rows if place in ruled.rows):
            _, y, _, height = self.face((place, 0))
            numbers += element("text", str(place), x=self.margin / 2 - 1, y=y + height / 2 + 4)
        for place in (place for place in self.box.columns if place in ruled.columns):
            x, _, width, _ = self.face((0, place))
            numbers += element("text", str(place), x=x + width / 2, y=self.margin - 7)
        return element("g", numbers, font_size=12, fill=SOFT_INK)


class Artist:
    """Draws the grids of one lesson."""

    def __init__(self, lesson: Lesson) -> None:
        self.walk, self.label = lesson.walk, lesson.labels.short
        self.grid = Grid.for_labels(self.walk.frame, map(self.label, self.walk.numbers))
        # An empty window gives the type's lowest number, which may be longer than any in the input.
        outputs = Grid.for_labels(self.walk.listed, (self.label(step.value) for step in self.walk.steps))
        self._outputs = outputs._replace(cell_width=max(outputs.cell_width, self.grid.cell_width))

    def input(self, step: Step | None = None, box: Box | None = None) -> Picture:
        """The input with its padding and overhang, or `box` of it, and a step's window."""
        grid = self.grid._replace(box=box or self.walk.frame)
        holes = set(self.walk.holes(step) if step else ())
        body = "".join(self._input_tile(grid, cell, is_hole=cell in holes) for cell in grid.box.cells)
        return grid.picture(body + (self._window(step, grid) if step else ""), self.walk.inside)

    def _window(self, step: Step, grid: Grid) -> str:
        """A step's marks, to lay over the input."""
        walk = self.walk
        marks = grid.window(walk.outline(step), kept=step.kept)
        marks += "".join(grid.tile(cell, TIE) for cell in walk.ties(step))
        look = WINNER if step.kept else WOULD_BE_WINNER
        return marks + (grid.tile(step.winner, look, self.label(step.value)) if step.winner else "")

    def output(self, box: Box, upto: Step | None = None) -> Picture:
        """The output, or as much as is known at the step `upto`."""
        grid = self._outputs._replace(box=box)

        def draw(step: Step) -> str:
            if upto and step.output > upto.output:
                return grid.tile(step.output, FAINT) if step.kept else ""
            return self._result_tile(grid, step, WINNER if step is upto else RESULT, self.label(step.value))

        return self._by_step(grid, draw)

    def value(self, step: Step) -> Picture:
        grid = self._outputs._replace(box=Box.around(step.output), margin=EDGE)
        return grid.picture(self._result_tile(grid, step, WINNER, self.label(step.value)))

    def indices(self, box: Box) -> Picture:
        grid = Grid.for_labels(box, (str(step.index) for step in self.walk.steps))
        return self._by_step(grid, lambda step: self._result_tile(grid, step, PLAIN, str(step.index)))

    def gradient(self) -> Picture:
        wins = self.walk.wins
        grid = Grid.for_labels(self.walk.inside, map(str, wins.values()))
        tiles = [grid.tile(cell, FED if wins[cell] else FAINT, str(wins[cell])) for cell in grid.box.cells]
        return grid.picture("".join(tiles), grid.box)

    def _input_tile(self, grid: Grid, cell: Cell, *, is_hole: bool) -> str:
        role = self.walk.role(cell)
        label = self.label(self.walk.number(cell)) if self.walk.inside.holds(cell) else ""
        if is_hole:
            return grid.hole(cell, label)
        if role is Role.PADDING:
            return grid.padding(cell)
        if role is Role.OVERHANG:
            return grid.overhang(cell)
        return grid.unread(cell, label) if role is Role.UNREAD else grid.tile(cell, PLAIN, label)

    def _result_tile(self, grid: Grid, step: Step, look: Look, label: str) -> str:
        return grid.tile(step.output, look, label) if step.kept else grid.dropped(step.output, label)

    def _by_step(self, grid: Grid, draw: Callable[[Step], str]) -> Picture:
        steps = [step for step in self.walk.steps if grid.box.holds(step.output)]
        return grid.picture("".join(map(draw, steps)), self.walk.kept)


def swatch(mark: str) -> Picture:
    """A mark by itself, for the key."""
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
    picture, scale = grid.picture(bodies[mark]), 2 / 3
    return Picture(
        picture.width * scale, picture.height * scale, element("g", picture.body, transform=f"scale({scale:g})")
    )


def leading_to(before: Picture, after: Picture) -> Picture:
    shape = element("path", d="M1 8h20m-7-7l7 7l-7 7", fill="none", stroke=GREY, stroke_width=2, stroke_linecap="round")
    return row([before, Picture(22, 16, shape), after], gap=8)
