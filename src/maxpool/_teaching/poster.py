"""The whole walk as one SVG picture, for a README or a slide."""

from __future__ import annotations

from .drawing import BLUE, RED, Artist, leading_to, swatch
from .lesson import Lesson
from .svg import SOFT_INK, Picture, column, flow, framed, line, paragraph, row
from .walk import Step

USUAL_WIDTH, WIDEST_FOR_TWO_CARDS = 820, 1500
MARGIN, CARD_MARGIN, GAP = 28, 14, 14
NARROWEST_EXPLAINED_CARD = 230
CARD_FILL, CARD_STROKE = "#f8fafc", "#e2e8f0"


def poster(lesson: Lesson) -> str:
    walk, say, artist = lesson.walk, lesson.say, Artist(lesson)
    scenes = [_scene(lesson, artist, step) for step in walk.steps]
    overview = [] if walk.is_short else [_titled(lesson.sized("input", walk.inside), artist.input())]
    results = [
        _titled(lesson.sized("output", walk.kept), artist.output(walk.kept)),
        _titled(say("indices"), artist.indices(walk.kept)),
    ]
    gradient = _titled(say("gradient"), artist.gradient())
    width = _sheet_width(scenes[0], [*overview, *results, gradient])
    parts = [
        _header(lesson, width),
        flow([row([swatch(mark), line(say(mark))], gap=6) for mark in lesson.marks()], width, gap=18, row_gap=4),
        *overview,
        _steps(lesson, scenes, width),
        _conclusion(lesson, results, gradient, width),
    ]
    sheet = framed(column(parts, GAP)._replace(width=width), MARGIN, "#fff", CARD_STROKE)
    title = f"{say('title')} ({lesson.arguments()})"
    return sheet.document(title, role="img", lang=say("language_tag")) + "\n"


def _sheet_width(scene: Picture, grids: list[Picture]) -> float:
    two_cards = 2 * (scene.width + 2 * CARD_MARGIN) + GAP
    widest = max(picture.width for picture in [scene, *grids]) + 2 * CARD_MARGIN
    return max(USUAL_WIDTH, widest, two_cards if two_cards <= WIDEST_FOR_TWO_CARDS else 0)


def _fitting(content: float, width: float) -> int:
    """How many cards of this content fit side by side."""
    return max(int((width + GAP) // (content + 2 * CARD_MARGIN + GAP)), 1)


def _room(across: int, width: float) -> float:
    """The width inside each of `across` cards that fill a row."""
    return (width + GAP) / across - GAP - 2 * CARD_MARGIN


def _cards(faces: list[Picture], across: int, width: float) -> Picture:
    rows = []
    for first in range(0, len(faces), across):
        members = faces[first : first + across]
        size = _room(across, width), max(face.height for face in members)
        rows.append(
            row([framed(Picture(*size, face.body), CARD_MARGIN, CARD_FILL, CARD_STROKE) for face in members], GAP)
        )
    return column(rows, GAP)


def _header(lesson: Lesson, width: float) -> Picture:
    notes = [paragraph(note, width, 14, SOFT_INK) for note in [lesson.arguments(), *lesson.notes()]]
    return column([line(lesson.say("title"), 24, bold=True), *notes], gap=2)


def _titled(title: str, picture: Picture) -> Picture:
    return column([line(title, 15, bold=True), picture], gap=2)


def _scene(lesson: Lesson, artist: Artist, step: Step) -> Picture:
    walk = lesson.walk
    if walk.is_short:
        return leading_to(artist.input(step), artist.output(walk.listed, upto=step))
    return leading_to(artist.input(step, walk.outline(step)), artist.value(step))


def _steps(lesson: Lesson, scenes: list[Picture], width: float) -> Picture:
    walk = lesson.walk
    content = max(scenes[0].width, NARROWEST_EXPLAINED_CARD if walk.is_short else 0)
    across = min(_fitting(content, width), len(scenes))
    if across > len(walk.listed.columns) > 1:
        # Each card then stands where its output does.
        across = len(walk.listed.columns)
    faces = [
        _face(lesson, number, step, scene, _room(across, width))
        for number, (step, scene) in enumerate(zip(walk.steps, scenes, strict=True), 1)
    ]
    return _cards(faces, across, width)


def _face(lesson: Lesson, number: int, step: Step, scene: Picture, room: float) -> Picture:
    is_short = lesson.walk.is_short
    heading = paragraph(
        lesson.heading(number, step, brief=not is_short), room, 14, BLUE if step.kept else RED, bold=True
    )
    if is_short:
        caption = column([paragraph(lesson.maximum(step), room, bold=True), _notes(lesson.reasons(step), room)])
    else:
        caption = _notes([lesson.summary(step)], room)
    return column([heading, scene, caption], gap=6)


def _conclusion(lesson: Lesson, results: list[Picture], gradient: Picture, width: float) -> Picture:
    """A card for the output and its size, and one for the gradient."""
    across = min(_fitting(max(picture.width for picture in [*results, gradient]), width), 2)
    room = _room(across, width)
    sums = column([paragraph(working, room) for working in lesson.size.sums()])
    size = _titled(lesson.say("size"), column([sums, _notes(lesson.size.findings(), room)], gap=4))
    faces = [
        column([flow(results, room, gap=40, row_gap=GAP), size], gap=10),
        column([gradient, _notes([lesson.say("gradient_rule")], room)], gap=6),
    ]
    return _cards(faces, across, width)


def _notes(sentences: list[str], room: float) -> Picture:
    return column([paragraph(sentence, room, fill=SOFT_INK) for sentence in sentences])
