"""The walk for a terminal. Marks carry the meaning, and colour only repeats it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from .lesson import Lesson
from .walk import Box, Cell, Role, Step


class Span(NamedTuple):
    """Text, and its style in rich's terms."""

    text: str
    style: str = ""


Line: TypeAlias = list[Span]

HEADING = "bold underline"
FAINT = "dim"
RESULT = "bold yellow"
GRADIENT = "bold green"
MARKS = {
    "window": Span("+-+", "bold blue"),
    "dropped": Span("+.+", "bold red"),
    "winner": Span("[ ]", "bold black on yellow"),
    "would_be_winner": Span("{ }", "red"),
    "tie": Span("( )", "yellow"),
    "padding": Span("///", "cyan"),
    "overhang": Span("~~~", "magenta"),
    "hole": Span(" x ", FAINT),
}
INDENT = Span("  ")


def lines(lesson: Lesson, width: int) -> Iterator[Line]:
    """The whole explanation. A grid wider than `width` comes in several blocks of columns."""
    return map(_trimmed, _Writer(lesson, width).lines())


class _Writer:
    def __init__(self, lesson: Lesson, width: int) -> None:
        self.lesson, self.walk, self.say, self.width = lesson, lesson.walk, lesson.say, width

    def lines(self) -> Iterator[Line]:
        lesson, walk = self.lesson, self.walk
        yield [Span(self.say("title"), HEADING)]
        yield [Span(lesson.arguments())]
        yield from ([Span(note)] for note in lesson.notes())
        yield from _section(lesson.sized("input", walk.inside))
        yield from self._grid(walk.frame, self._input_cell, lesson.labels.width)
        yield from _section(self.say("size"))
        yield from _sentences([*lesson.size.sums(), *lesson.size.findings()])
        yield from _section(self.say("key"))
        for mark in lesson.marks():
            if mark in MARKS:
                yield [INDENT, MARKS[mark], Span(f"  {self.say(mark)}")]
        for number, step in enumerate(walk.steps, 1):
            yield from self._step(number, step)
        yield from self._results()

    def _step(self, number: int, step: Step) -> Iterator[Line]:
        lesson, walk = self.lesson, self.walk
        marks = dict.fromkeys(walk.ties(step), "tie")
        if step.winner:
            marks[step.winner] = "winner" if step.kept else "would_be_winner"
        holes, outline = set(walk.holes(step)), walk.outline(step)

        def draw(cell: Cell) -> Span:
            if cell in holes:
                return MARKS["hole"]
            if cell in marks:
                brackets, style = MARKS[marks[cell]]
                return Span(brackets.replace(" ", lesson.labels.short(walk.number(cell))), style)
            text, style = self._input_cell(cell)
            return Span(text, style if outline.holds(cell) else FAINT)

        yield from _section(lesson.heading(number, step))
        border = MARKS["window" if step.kept else "dropped"]
        box = walk.frame if walk.is_short else outline
        yield from self._grid(box, draw, lesson.labels.width, window=(outline, border))
        yield from _sentences([lesson.maximum(step), *lesson.reasons(step)])

    def _results(self) -> Iterator[Line]:
        lesson, walk = self.lesson, self.walk
        yield from _section(lesson.sized("output", walk.kept))
        yield from self._grid(walk.kept, lambda cell: _plain(lesson.labels.short(walk.step_at(cell).value), RESULT))
        yield from _section(self.say("indices"))
        yield from self._grid(walk.kept, lambda cell: _plain(walk.step_at(cell).index))
        yield from _section(self.say("gradient"))
        yield from _sentences([self.say("gradient_rule")])
        yield from self._grid(walk.inside, lambda cell: _plain(walk.wins[cell], GRADIENT if walk.wins[cell] else FAINT))

    def _input_cell(self, cell: Cell) -> Span:
        role = self.walk.role(cell)
        if role in (Role.PADDING, Role.OVERHANG):
            return MARKS[role.value]
        return _plain(self.lesson.labels.short(self.walk.number(cell)), FAINT if role is Role.UNREAD else "")

    def _grid(
        self, box: Box, draw: Callable[[Cell], Span], least: int = 1, window: tuple[Box, Span] | None = None
    ) -> Iterator[Line]:
        """The cells of `box`, with room for labels of `least` letters, and a border around a window."""
        ruled = box if box is self.walk.kept else self.walk.inside
        cells = {cell: draw(cell) for cell in box.cells}
        cell_width = max(least + 2, len(str(box.columns[-1])) + 1, *(len(span.text) for span in cells.values()))
        fitting = max((self.width - len(_margin().text) - 1) // (cell_width + 1), 1)
        for first in range(0, len(box.columns), fitting):
            columns = box.columns[first : first + fitting]
            numbers = [f"{column} " if column in ruled.columns else "" for column in columns]
            yield [_margin(), Span("".join(f" {number:>{cell_width}}" for number in numbers), FAINT)]
            for row in box.rows:
                if window and row == window[0].rows[0]:
                    yield from _border(columns, cell_width, *window)
                line = [_margin(row if row in ruled.rows else "")]
                for column in columns:
                    text, style = cells[row, column]
                    line += [_wall((row, column), window), Span(" " * (cell_width - len(text))), Span(text, style)]
                yield [*line, _wall((row, columns.stop), window)]
                if window and row == window[0].rows[-1]:
                    yield from _border(columns, cell_width, *window)


def _trimmed(line: Line) -> Line:
    while line and not line[-1].text.strip():
        line = line[:-1]
    return [*line[:-1], Span(line[-1].text.rstrip(), line[-1].style)] if line else []


def _plain(number: object, style: str = "") -> Span:
    """A number with room for the brackets that its neighbours may have."""
    return Span(f" {number} ", style)


def _margin(row: object = "") -> Span:
    return Span(f"{row:>4} ", FAINT)


def _wall(cell: Cell, window: tuple[Box, Span] | None) -> Span:
    """What stands to the left of a cell."""
    if window:
        (rows, columns), border = window
        if cell[0] in rows and cell[1] in (columns.start, columns.stop):
            return Span("|" if border is MARKS["window"] else ":", border.style)
    return Span(" ")


def _border(columns: range, cell_width: int, outline: Box, border: Span) -> Iterator[Line]:
    corner, stroke = border.text[0], border.text[1]
    covered, text = outline.columns, ""
    for column in range(columns.start, columns.stop + 1):
        fill = stroke if column in covered else " "
        text += corner if column in (covered.start, covered.stop) else fill
        text += fill * cell_width if column in columns else ""
    if text.strip():
        yield [_margin(), Span(text, border.style)]


def _section(heading: str) -> Iterator[Line]:
    yield []
    yield [Span(heading, HEADING)]


def _sentences(sentences: list[str]) -> Iterator[Line]:
    return ([INDENT, Span(sentence)] for sentence in sentences)
