"""Writes the steps for a terminal. ASCII marks carry the meaning, and colour only repeats it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from .lesson import Lesson
from .walk import Box, Cell, Role, Step


class Segment(NamedTuple):
    """Text, and its style in rich's terms."""

    text: str
    style: str = ""


Line: TypeAlias = list[Segment]

HEADING = "bold underline"
FAINT = "dim"
RESULT = "bold yellow"
GRADIENT = "bold green"
MARKS = {
    "window": Segment("+-+", "bold blue"),
    "dropped": Segment("+.+", "bold red"),
    "winner": Segment("[ ]", "bold black on yellow"),
    "would_be_winner": Segment("{ }", "red"),
    "tie": Segment("( )", "yellow"),
    "padding": Segment("///", "cyan"),
    "overhang": Segment("~~~", "magenta"),
    "hole": Segment(" x ", FAINT),
}
INDENT = Segment("  ")


def lines(lesson: Lesson, width: int) -> Iterator[Line]:
    """Write the whole explanation. A grid wider than `width` is split into blocks of columns."""
    return map(_trimmed, _Writer(lesson, width).lines())


class _Writer:
    def __init__(self, lesson: Lesson, width: int) -> None:
        self.lesson, self.walk, self.words, self.width = lesson, lesson.walk, lesson.words, width

    def lines(self) -> Iterator[Line]:
        lesson, walk = self.lesson, self.walk
        yield [Segment(self.words("title"), HEADING)]
        yield [Segment(lesson.arguments())]
        yield from ([Segment(note)] for note in lesson.notes())
        yield from _section(lesson.with_shape("input", walk.input_box))
        yield from self._grid(walk.drawn_box, self._input_cell, lesson.formatter.width)
        yield from _section(self.words("size"))
        yield from _sentences([*lesson.size.formulas(), *lesson.size.remarks()])
        yield from _section(self.words("legend"))
        for mark in lesson.marks():
            if mark in MARKS:
                yield [INDENT, MARKS[mark], Segment(f"  {self.words(mark)}")]
        for number, step in enumerate(walk.steps, 1):
            yield from self._step(number, step)
        yield from self._results()

    def _step(self, number: int, step: Step) -> Iterator[Line]:
        lesson, walk = self.lesson, self.walk
        marks = dict.fromkeys(walk.ties(step), "tie")
        if step.winner:
            marks[step.winner] = "winner" if step.kept else "would_be_winner"
        holes, outline = set(walk.holes(step)), walk.outline(step)

        def draw(cell: Cell) -> Segment:
            if cell in holes:
                return MARKS["hole"]
            if cell in marks:
                brackets, style = MARKS[marks[cell]]
                return Segment(brackets.replace(" ", lesson.formatter.short(walk.number(cell))), style)
            text, style = self._input_cell(cell)
            return Segment(text, style if outline.holds(cell) else FAINT)

        yield from _section(lesson.heading(number, step))
        border = MARKS["window" if step.kept else "dropped"]
        box = walk.drawn_box if walk.is_short else outline
        yield from self._grid(box, draw, lesson.formatter.width, window=(outline, border))
        yield from _sentences([lesson.maximum(step), *lesson.reasons(step)])

    def _results(self) -> Iterator[Line]:
        walk, short, totals = self.walk, self.lesson.formatter.short, self.walk.gradient
        yield from _section(self.lesson.with_shape("output", walk.output_box))
        yield from self._grid(walk.output_box, lambda cell: _plain(short(walk.step_at(cell).value), RESULT))
        yield from _section(self.words("indices"))
        yield from self._grid(walk.output_box, lambda cell: _plain(walk.step_at(cell).index))
        yield from _section(self.words("gradient"))
        yield from _sentences([self.words("gradient_rule")])
        yield from self._grid(walk.input_box, lambda cell: _plain(totals[cell], GRADIENT if totals[cell] else FAINT))

    def _input_cell(self, cell: Cell) -> Segment:
        role = self.walk.role(cell)
        if role in (Role.PADDING, Role.OVERHANG):
            return MARKS[role.value]
        return _plain(self.lesson.formatter.short(self.walk.number(cell)), FAINT if role is Role.UNREAD else "")

    def _grid(
        self, box: Box, draw: Callable[[Cell], Segment], text_width: int = 1, window: tuple[Box, Segment] | None = None
    ) -> Iterator[Line]:
        """Write the cells of `box`, at least `text_width` characters wide, with a border around `window`."""
        numbered = box if box is self.walk.output_box else self.walk.input_box
        cells = {cell: draw(cell) for cell in box.cells}
        cell_width = max(text_width + 2, len(str(box.columns[-1])) + 1, *(len(text) for text, _ in cells.values()))
        fitting = max((self.width - len(_margin().text) - 1) // (cell_width + 1), 1)
        for first in range(0, len(box.columns), fitting):
            columns = box.columns[first : first + fitting]
            numbers = [f"{column} " if column in numbered.columns else "" for column in columns]
            yield [_margin(), Segment("".join(f" {number:>{cell_width}}" for number in numbers), FAINT)]
            for row in box.rows:
                if window and row == window[0].rows[0]:
                    yield from _border(columns, cell_width, *window)
                line = [_margin(row if row in numbered.rows else "")]
                for column in columns:
                    text, style = cells[row, column]
                    indent = Segment(" " * (cell_width - len(text)))
                    line += [_side_border((row, column), window), indent, Segment(text, style)]
                yield [*line, _side_border((row, columns.stop), window)]
                if window and row == window[0].rows[-1]:
                    yield from _border(columns, cell_width, *window)


def _trimmed(line: Line) -> Line:
    while line and not line[-1].text.strip():
        line = line[:-1]
    return [*line[:-1], Segment(line[-1].text.rstrip(), line[-1].style)] if line else []


def _plain(number: object, style: str = "") -> Segment:
    """Pad a number to make room for the brackets that its neighbours may have."""
    return Segment(f" {number} ", style)


def _margin(row: object = "") -> Segment:
    return Segment(f"{row:>4} ", FAINT)


def _side_border(cell: Cell, window: tuple[Box, Segment] | None) -> Segment:
    """Return the character to the left of a cell: the window's side, or a space."""
    if window:
        (rows, columns), border = window
        if cell[0] in rows and cell[1] in (columns.start, columns.stop):
            return Segment("|" if border is MARKS["window"] else ":", border.style)
    return Segment(" ")


def _border(columns: range, cell_width: int, outline: Box, border: Segment) -> Iterator[Line]:
    corner, stroke = border.text[0], border.text[1]
    covered, text = outline.columns, ""
    for column in range(columns.start, columns.stop + 1):
        fill = stroke if column in covered else " "
        text += corner if column in (covered.start, covered.stop) else fill
        text += fill * cell_width if column in columns else ""
    if text.strip():
        yield [_margin(), Segment(text, border.style)]


def _section(heading: str) -> Iterator[Line]:
    yield []
    yield [Segment(heading, HEADING)]


def _sentences(sentences: list[str]) -> Iterator[Line]:
    return ([INDENT, Segment(sentence)] for sentence in sentences)
