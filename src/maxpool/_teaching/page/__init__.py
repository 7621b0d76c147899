"""The playground. Python writes the answer as plain tables, and the script puts a live walk in their place."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable
from html import escape
from importlib.resources import files

from ..._core.arguments import LARGEST_SIZE
from ..labels import FEWEST_DIGITS, LONGEST_UNROUNDED
from ..lesson import MOST_VALUES_LISTED, Lesson
from ..planes import LONGEST_SIDE, MOST_WINDOW_CELLS
from ..svg import element, typeset
from ..walk import Box, Cell
from ..words import Words

# They share one scope, and each uses only those before it.
SCRIPTS = (
    *("numbers", "matrix", "settings", "walk", "lesson", "code", "history"),
    *("dom", "grids", "layout", "playground", "start"),
)

# This runs before the tables are parsed. On a slow reload they would show the answers to a learner who is guessing.
HIDE_TABLES = 'document.currentScript?.parentElement.classList.add("mp-scripted");'

LIMITS = {
    "largestSize": LARGEST_SIZE,
    "longestSide": LONGEST_SIDE,
    "mostWindowCells": MOST_WINDOW_CELLS,
    "mostValuesListed": MOST_VALUES_LISTED,
    "longestUnrounded": LONGEST_UNROUNDED,
    "fewestDigits": FEWEST_DIGITS,
}

DOCUMENT = """\
<!DOCTYPE html>
<html lang="{language}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
</head>
<body style="margin: 0; padding: clamp(0px, 2vw - 10px, 16px); background: #eef2f7">
{widget}
</body>
</html>
"""


def page(lesson: Lesson) -> str:
    title = escape(lesson.say("title"))
    return DOCUMENT.format(language=lesson.say("language_tag"), title=title, widget=widget(lesson, whole_page=True))


def widget(lesson: Lesson, *, whole_page: bool = False) -> str:
    """The page's contents. It has no ids and its styles are scoped, so a notebook can hold any number."""
    script = "\n".join(_asset(f"{name}.js") for name in SCRIPTS)
    # The other languages also translate the library's errors, which the page does not need.
    phrases = {key: lesson.say.phrases[key] for key in Words("en").phrases}
    given = {"state": _first_state(lesson), "notes": lesson.origin(), "phrases": phrases}
    # "<" is escaped so that nothing in the data can end its element.
    data = json.dumps(given, ensure_ascii=False).replace("<", "\\u003c")
    root = element(
        "div",
        element("script", HIDE_TABLES) + _answer(lesson) + element("script", data, type="application/json"),
        class_="maxpool-walk",
        lang=lesson.say("language_tag"),
        tabindex=0,
        data_lm_suppress_shortcuts="true",  # Or JupyterLab takes the keys first.
        data_fingerprint=hashlib.sha256((data + script).encode()).hexdigest()[:16],
        data_whole_page="" if whole_page else None,
    )
    program = f'(() => {{\n"use strict";\nconst LIMITS = {json.dumps(LIMITS)};\n\n{script}}})();\n'
    return "\n".join([element("style", _asset("page.css")), root, element("script", program)])


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _first_state(lesson: Lesson) -> dict[str, object]:
    """Everything as a learner would have typed it. JSON's own numbers have no NaN, and would round large integers."""
    walk, window, dtype = lesson.walk, lesson.walk.window, lesson.walk.plane.dtype
    if isinstance(window.padding, str):
        padding: list[str] = [window.padding] * 2
    else:
        padding = [str(before) if before == after else f"{before},{after}" for before, after in window.padding]
    return {
        "cells": [list(map(lesson.labels.exact, row)) for row in walk.plane.tolist()],
        # The labels of narrower floats, read as float64, keep their order and their ties.
        "type": "float64" if dtype.kind == "f" else dtype.name,
        "fields": {
            "kernel_size": list(map(str, window.kernel)),
            "stride": ["", ""] if window.stride == window.kernel else list(map(str, window.stride)),
            "padding": padding,
            "dilation": list(map(str, window.dilation)),
        },
        "ceilMode": window.ceil_mode,
    }


def _answer(lesson: Lesson) -> str:
    """What shows where scripts do not run. It is plain enough to survive a notebook that strips styles and SVG too."""
    walk, say, label = lesson.walk, lesson.say, lesson.labels.short
    tables = [
        _table(lesson.sized("input", walk.inside), walk.inside, lambda cell: label(walk.number(cell))),
        _table(lesson.sized("output", walk.kept), walk.kept, lambda cell: label(walk.step_at(cell).value)),
        _table(say("indices"), walk.kept, lambda cell: str(walk.step_at(cell).index)),
        _table(say("gradient"), walk.inside, lambda cell: str(walk.wins[cell])),
    ]
    parts = [
        element("div", typeset(say("title")), class_="mp-title", role="heading", aria_level=1),
        _lines("mp-note", [lesson.arguments(), *lesson.notes()]),
        element("div", "".join(tables), class_="mp-tables"),
        _lines("mp-sums", lesson.size.sums()),
        _lines("mp-note", [*lesson.size.findings(), say("needs_scripts")]),
    ]
    return element("div", "\n".join(parts), class_="mp-answer")


def _table(caption: str, box: Box, label: Callable[[Cell], str]) -> str:
    rows = (element("tr", "".join(element("td", label((row, column))) for column in box.columns)) for row in box.rows)
    return element("table", element("caption", typeset(caption), class_="mp-heading") + "".join(rows))


def _lines(kind: str, lines: Iterable[str]) -> str:
    return element("div", "".join(element("div", typeset(line)) for line in lines), class_=kind)
