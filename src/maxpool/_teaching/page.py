"""The interactive page. Every number and sentence is made here; `page.js` only chooses which to show."""

from __future__ import annotations

import json
from collections.abc import Iterable
from html import escape
from importlib.resources import files

from .drawing import EDGE, FONT_SIZE, Artist, swatch
from .lesson import Lesson
from .svg import Picture, element, typeset
from .walk import Step

DOCUMENT = """\
<!DOCTYPE html>
<html lang="{language}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
</head>
<body style="margin: 0; padding: min(2vw, 24px); background: #eef2f7">
{widget}
</body>
</html>
"""


def page(lesson: Lesson) -> str:
    title = escape(lesson.say("title"))
    return DOCUMENT.format(language=lesson.say("language_tag"), title=title, widget=widget(lesson, whole_page=True))


def widget(lesson: Lesson, *, whole_page: bool = False) -> str:
    """The page's contents. It has no ids and its styles are scoped, so a notebook can hold any number."""
    ceil_mode = lesson.walk.window.ceil_mode
    parts = [
        element("div", typeset(lesson.say("title")), class_="mp-title", role="heading", aria_level=1),
        _lines("mp-note", lesson.notes()),
        _controls(lesson),
        *(_scene(lesson.in_mode(mode), shown=mode == ceil_mode) for mode in (False, True)),
    ]
    root = element(
        "div",
        "\n".join(parts),
        class_="maxpool-walk",
        lang=lesson.say("language_tag"),
        tabindex=0,
        data_lm_suppress_shortcuts="true",  # Or JupyterLab takes the arrow keys first.
        data_mode=_mode_name(ceil_mode),
        data_view="values",
        data_whole_page="" if whole_page else None,
    )
    return "\n".join([element("style", _asset("page.css")), root, element("script", _asset("page.js"))])


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _mode_name(ceil_mode: bool) -> str:
    return "ceil" if ceil_mode else "floor"


def _lines(kind: str, lines: Iterable[str]) -> str:
    return element("div", "".join(element("div", typeset(line)) for line in lines), class_=kind)


def _controls(lesson: Lesson) -> str:
    say = lesson.say

    def button(phrase: str, **attributes: object) -> str:
        return element("button", typeset(say(phrase)), type="button", **attributes)

    def group(label: str, *buttons: str) -> str:
        return element("div", "".join(buttons), class_="mp-group", role="group", aria_label=label)

    groups = [
        group(
            say("working"),
            button("previous", data_action="previous"),
            button("play", data_action="play", data_play=say("play"), data_pause=say("pause")),
            button("next", data_action="next"),
        ),
        group(
            "ceil_mode",
            button("floor", data_set_mode="floor", title="ceil_mode=False"),
            button("ceil", data_set_mode="ceil", title="ceil_mode=True"),
        ),
        group(
            say("view"),
            button("forward_view", data_set_view="values"),
            button("gradient_view", data_set_view="gradient"),
        ),
        element("div", typeset(say("hint")), class_="mp-note"),
    ]
    return element("div", "".join(groups), class_="mp-controls", hidden="")


def _scene(lesson: Lesson, *, shown: bool) -> str:
    """All that depends on `ceil_mode`. Where scripts do not run, it shows the first step and the whole output."""
    walk, say, artist = lesson.walk, lesson.say, Artist(lesson)
    steps = [_step(lesson, artist, number, step) for number, step in enumerate(walk.steps, 1)]
    input = _with_marks(artist.input(), steps[0]["values"]["marks"])
    source = _panel(
        _figure("values", lesson.sized("input", walk.inside), input),
        _figure("gradient", say("gradient"), _with_marks(artist.gradient(artist.grid), "")),
        width=input.width,
    )
    working = element(
        "div",
        _heading(say("working"))
        + element("div", class_="mp-lens")
        + element("div", steps[0]["values"]["words"], class_="mp-words", aria_live="polite"),
        class_="mp-panel mp-working",
    )
    output, indices = artist.output(walk.listed), artist.indices(walk.listed)
    result = _panel(
        _figure("values", lesson.sized("output", walk.kept), output),
        _figure("gradient", say("output_gradient"), artist.output_gradient()),
        _figure(None, say("indices"), indices),
        width=max(output.width, indices.width),
    )
    key = [element("span", swatch(mark).document(aria_hidden="true") + typeset(say(mark))) for mark in lesson.marks()]
    size = _heading(say("size")) + _lines("mp-sums", lesson.size.sums()) + _lines("mp-note", lesson.size.findings())
    parts = [
        _lines("mp-arguments", [lesson.arguments()]),
        element("div", source + working + result, class_="mp-stage"),
        element("div", typeset(say("gradient_rule")), class_="mp-note", data_for="gradient"),
        element("div", "".join(key), class_="mp-key"),
        element("div", size, class_="mp-size"),
        # "</" is escaped so that no markup in the data can end its element.
        element("script", json.dumps(steps, ensure_ascii=False).replace("</", "<\\/"), type="application/json"),
    ]
    mode = _mode_name(walk.window.ceil_mode)
    return element("div", "\n".join(parts), data_scene=mode, hidden=None if shown else "")


def _step(lesson: Lesson, artist: Artist, number: int, step: Step) -> dict[str, dict[str, str]]:
    """For each view, the marks to lay over the grid and the words beside it; and the part that the lens shows."""
    x, y, width, height = artist.grid.area(lesson.walk.outline(step), inset=-EDGE / 2)
    heading = _lines("mp-step" if step.kept else "mp-step mp-dropped", [lesson.heading(number, step)])
    heading += _lines("mp-maximum", [lesson.maximum(step)])
    return {
        "lens": {"viewBox": f"{x:g} {y:g} {width:g} {height:g}", "width": f"{width:g}", "height": f"{height:g}"},
        "values": {
            "marks": artist.window(step, artist.grid),
            "words": heading + _lines("mp-note", lesson.reasons(step)),
        },
        "gradient": {
            "marks": artist.gradient_window(step),
            "words": heading + _lines("mp-note", lesson.gradient_reasons(step)),
        },
    }


def _heading(title: str) -> str:
    return element("div", typeset(title), class_="mp-heading", role="heading", aria_level=2)


def _with_marks(picture: Picture, marks: str) -> Picture:
    layer = element("g", marks, class_="mp-marks", text_anchor="middle", font_size=FONT_SIZE)
    return picture._replace(body=picture.body + layer)


def _figure(view: str | None, title: str, picture: Picture) -> str:
    """A titled grid, shown in one view or in all."""
    grid = picture.document(role="img", aria_label=title, style=f"--natural: {picture.width:g}")
    return element("div", _heading(title) + element("div", grid, class_="mp-grid"), data_for=view)


def _panel(*figures: str, width: float) -> str:
    return element("div", "".join(figures), class_="mp-panel", style=f"--share: {width:g}")
