"""The whole walk as one SVG picture, for a README or a slide."""

from __future__ import annotations

from .drawing import BLUE, RED, Artist, leading_to, swatch
from .lesson import Lesson
from .svg import SOFT_INK, Picture, column, flow, framed, line, paragraph, row
from .walk import Step

USUAL_WIDTH = 820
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
        _titled(say("gradient"), artist.gradient()),
    ]
    widest_card = max(scene.width for scene in scenes) + 2 * CARD_MARGIN
    width = max(USUAL_WIDTH, widest_card, *(picture.width for picture in overview + results))
    gradient_rule = paragraph(say("gradient_rule"), width, fill=SOFT_INK)
    parts = [
        _header(lesson, width),
        flow([row([swatch(mark), line(say(mark))], gap=6) for mark in lesson.marks()], width, gap=18, row_gap=4),
        *overview,
        _cards(lesson, scenes, width),
        column([flow(results, width, gap=56, row_gap=GAP), gradient_rule], gap=6),
        _size(lesson, width),
    ]
    sheet = framed(column(parts, gap=18)._replace(width=width), MARGIN, "#fff", CARD_STROKE)
    title = f"{say('title')} ({lesson.arguments()})"
    return sheet.document(title, role="img", lang=say("language_tag")) + "\n"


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


def _cards(lesson: Lesson, scenes: list[Picture], width: float) -> Picture:
    """A card for each step, in rows that fill `width`."""
    walk = lesson.walk
    narrowest = max(scenes[0].width, NARROWEST_EXPLAINED_CARD if walk.is_short else 0) + 2 * CARD_MARGIN
    across = max(min(int((width + GAP) // (narrowest + GAP)), len(scenes)), 1)
    if across > len(walk.listed.columns) > 1:
        # Each card then stands where its output does.
        across = len(walk.listed.columns)
    inner = (width + GAP) / across - GAP - 2 * CARD_MARGIN
    faces = [
        _face(lesson, number, step, scene, inner)
        for number, (step, scene) in enumerate(zip(walk.steps, scenes, strict=True), 1)
    ]
    rows = []
    for first in range(0, len(faces), across):
        members = faces[first : first + across]
        height = max(face.height for face in members)
        cards = [framed(Picture(inner, height, face.body), CARD_MARGIN, CARD_FILL, CARD_STROKE) for face in members]
        rows.append(row(cards, GAP))
    return column(rows, GAP)


def _face(lesson: Lesson, number: int, step: Step, scene: Picture, width: float) -> Picture:
    is_short = lesson.walk.is_short
    heading = f"{lesson.count(number) if is_short else number} · {lesson.destination(step)}"
    if is_short:
        caption = [paragraph(lesson.maximum(step), width, bold=True)]
        caption += [paragraph(reason, width, fill=SOFT_INK) for reason in lesson.reasons(step)]
    else:
        caption = [paragraph(lesson.summary(step), width, fill=SOFT_INK)]
    colour = BLUE if step.kept else RED
    return column([paragraph(heading, width, 14, colour, bold=True), scene, column(caption)], gap=6)


def _size(lesson: Lesson, width: float) -> Picture:
    sums = [paragraph(working, width, 14) for working in lesson.size.sums()]
    findings = [paragraph(finding, width, fill=SOFT_INK) for finding in lesson.size.findings()]
    return _titled(lesson.say("size"), column([column(sums), column(findings)], gap=6))
