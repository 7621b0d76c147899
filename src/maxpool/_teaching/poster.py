"""Lays out every step on a card of its own in one SVG, for a README or a slide."""

from __future__ import annotations

from .drawing import BLUE, RED, Artist, swatch, with_arrow
from .lesson import Lesson
from .svg import MUTED_COLOUR, Graphic, column, flow, framed, line, paragraph, row
from .walk import Step

USUAL_WIDTH, WIDEST_FOR_TWO_CARDS = 820, 1500
MARGIN, CARD_MARGIN, GAP = 28, 14, 14
NARROWEST_EXPLAINED_CARD = 230
CARD_FILL, CARD_STROKE = "#f8fafc", "#e2e8f0"


def poster(lesson: Lesson) -> str:
    walk, words, artist = lesson.walk, lesson.words, Artist(lesson)
    diagrams = [_diagram(lesson, artist, step) for step in walk.steps]
    overview = [] if walk.is_short else [_titled(lesson.with_shape("input", walk.input_box), artist.input())]
    results = [
        _titled(lesson.with_shape("output", walk.output_box), artist.output(walk.output_box)),
        _titled(words("indices"), artist.indices(walk.output_box)),
    ]
    gradient = _titled(words("gradient"), artist.gradient())
    width = _poster_width(diagrams[0], [*overview, *results, gradient])
    parts = [
        _header(lesson, width),
        flow([row([swatch(mark), line(words(mark))], gap=6) for mark in lesson.marks()], width, gap=18, row_gap=4),
        *overview,
        _steps(lesson, diagrams, width),
        _conclusion(lesson, results, gradient, width),
    ]
    whole = framed(column(parts, GAP)._replace(width=width), MARGIN, "#fff", CARD_STROKE)
    title = f"{words('title')} ({lesson.arguments()})"
    return whole.document(title, role="img", lang=words("language_tag")) + "\n"


def _poster_width(diagram: Graphic, grids: list[Graphic]) -> float:
    two_cards = 2 * (diagram.width + 2 * CARD_MARGIN) + GAP
    widest = max(graphic.width for graphic in [diagram, *grids]) + 2 * CARD_MARGIN
    return max(USUAL_WIDTH, widest, two_cards if two_cards <= WIDEST_FOR_TWO_CARDS else 0)


def _column_count(content: float, width: float) -> int:
    """How many cards of this content fit side by side."""
    return max(int((width + GAP) // (content + 2 * CARD_MARGIN + GAP)), 1)


def _card_width(columns: int, width: float) -> float:
    """The width inside each of `columns` cards that fill a row."""
    return (width + GAP) / columns - GAP - 2 * CARD_MARGIN


def _lay_out(cards: list[Graphic], columns: int, width: float) -> Graphic:
    rows = []
    for first in range(0, len(cards), columns):
        members = cards[first : first + columns]
        size = _card_width(columns, width), max(card.height for card in members)
        rows.append(
            row([framed(Graphic(*size, card.body), CARD_MARGIN, CARD_FILL, CARD_STROKE) for card in members], GAP)
        )
    return column(rows, GAP)


def _header(lesson: Lesson, width: float) -> Graphic:
    notes = [paragraph(note, width, 14, MUTED_COLOUR) for note in [lesson.arguments(), *lesson.notes()]]
    return column([line(lesson.words("title"), 24, bold=True), *notes], gap=2)


def _titled(title: str, graphic: Graphic) -> Graphic:
    return column([line(title, 15, bold=True), graphic], gap=2)


def _diagram(lesson: Lesson, artist: Artist, step: Step) -> Graphic:
    walk = lesson.walk
    if walk.is_short:
        return with_arrow(artist.input(step), artist.output(walk.ceil_box, upto=step))
    return with_arrow(artist.input(step, walk.outline(step)), artist.value(step))


def _steps(lesson: Lesson, diagrams: list[Graphic], width: float) -> Graphic:
    walk = lesson.walk
    content = max(diagrams[0].width, NARROWEST_EXPLAINED_CARD if walk.is_short else 0)
    columns = min(_column_count(content, width), len(diagrams))
    if columns > len(walk.ceil_box.columns) > 1:
        # The cards are then laid out like the output's cells.
        columns = len(walk.ceil_box.columns)
    cards = [
        _step_card(lesson, number, step, diagram, _card_width(columns, width))
        for number, (step, diagram) in enumerate(zip(walk.steps, diagrams, strict=True), 1)
    ]
    return _lay_out(cards, columns, width)


def _step_card(lesson: Lesson, number: int, step: Step, diagram: Graphic, card_width: float) -> Graphic:
    is_short = lesson.walk.is_short
    heading = paragraph(
        lesson.heading(number, step, brief=not is_short), card_width, 14, BLUE if step.kept else RED, bold=True
    )
    if is_short:
        caption = column(
            [paragraph(lesson.maximum(step), card_width, bold=True), _notes(lesson.reasons(step), card_width)]
        )
    else:
        caption = _notes([lesson.summary(step)], card_width)
    return column([heading, diagram, caption], gap=6)


def _conclusion(lesson: Lesson, results: list[Graphic], gradient: Graphic, width: float) -> Graphic:
    """Draw one card for the output and its size, and one for the gradient."""
    columns = min(_column_count(max(graphic.width for graphic in [*results, gradient]), width), 2)
    card_width = _card_width(columns, width)
    formulas = column([paragraph(calculation, card_width) for calculation in lesson.size.formulas()])
    size = _titled(lesson.words("size"), column([formulas, _notes(lesson.size.remarks(), card_width)], gap=4))
    cards = [
        column([flow(results, card_width, gap=40, row_gap=GAP), size], gap=10),
        column([gradient, _notes([lesson.words("gradient_rule")], card_width)], gap=6),
    ]
    return _lay_out(cards, columns, width)


def _notes(sentences: list[str], card_width: float) -> Graphic:
    return column([paragraph(sentence, card_width, fill=MUTED_COLOUR) for sentence in sentences])
