"""Builds the playground. Python writes the result as plain tables, which the script replaces with the live page."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable
from html import escape
from importlib.resources import files

from ..._core.arguments import LARGEST_SIZE
from ..formatting import FEWEST_DIGITS, LONGEST_UNROUNDED
from ..lesson import MOST_VALUES_LISTED, Lesson
from ..planes import LONGEST_SIDE, MOST_WINDOW_CELLS
from ..svg import element, typeset
from ..walk import Box, Cell
from ..words import Words

# The scripts share one scope, and each uses only those before it.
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
    title = escape(lesson.words("title"))
    return DOCUMENT.format(language=lesson.words("language_tag"), title=title, widget=widget(lesson, whole_page=True))


def widget(lesson: Lesson, *, whole_page: bool = False) -> str:
    """Build the playground's HTML. It has no ids and its styles are scoped, so a notebook can hold many."""
    script = "\n".join(_asset(f"{name}.js") for name in SCRIPTS)
    # The other languages also translate the library's errors, which the page does not need.
    phrases = {key: lesson.words.phrases[key] for key in Words("en").phrases}
    given = {"state": _first_state(lesson), "notes": lesson.plane_note(), "phrases": phrases}
    # "<" is escaped so that nothing in the data can end its element.
    data = json.dumps(given, ensure_ascii=False).replace("<", "\\u003c")
    root = element(
        "div",
        element("script", HIDE_TABLES) + _answer(lesson) + element("script", data, type="application/json"),
        class_="maxpool-walk",
        lang=lesson.words("language_tag"),
        tabindex=0,
        data_lm_suppress_shortcuts="true",  # Without this, JupyterLab takes the keys first.
        data_fingerprint=hashlib.sha256((data + script).encode()).hexdigest()[:16],
        data_whole_page="" if whole_page else None,
    )
    program = f'(() => {{\n"use strict";\nconst LIMITS = {json.dumps(LIMITS)};\n\n{script}}})();\n'
    return "\n".join([element("style", _asset("page.css")), root, element("script", program)])


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _first_state(lesson: Lesson) -> dict[str, object]:
    """Give the cells and the settings as text. JSON's numbers have no NaN, and would round large integers."""
    walk, window, dtype = lesson.walk, lesson.walk.window, lesson.walk.plane.dtype
    if isinstance(window.padding, str):
        padding: list[str] = [window.padding] * 2
    else:
        padding = [str(before) if before == after else f"{before},{after}" for before, after in window.padding]
    return {
        "cells": [list(map(lesson.formatter.exact, row)) for row in walk.plane.tolist()],
        # Narrower floats are read back from their text as float64, and keep their order and their ties.
        "type": "float64" if dtype.kind == "f" else dtype.name,
        "fields": {
            "kernel_size": list(map(str, window.kernel_size)),
            "stride": ["", ""] if window.stride == window.kernel_size else list(map(str, window.stride)),
            "padding": padding,
            "dilation": list(map(str, window.dilation)),
        },
        "ceilMode": window.ceil_mode,
    }


def _answer(lesson: Lesson) -> str:
    """Build the tables that show where scripts do not run. They also survive a notebook that strips styles and SVG."""
    walk, words, text = lesson.walk, lesson.words, lesson.formatter.short
    tables = [
        _table(lesson.with_shape("input", walk.input_box), walk.input_box, lambda cell: text(walk.number(cell))),
        _table(
            lesson.with_shape("output", walk.output_box), walk.output_box, lambda cell: text(walk.step_at(cell).value)
        ),
        _table(words("indices"), walk.output_box, lambda cell: str(walk.step_at(cell).index)),
        _table(words("gradient"), walk.input_box, lambda cell: str(walk.gradient[cell])),
    ]
    parts = [
        element("div", typeset(words("title")), class_="mp-title", role="heading", aria_level=1),
        _lines("mp-note", [lesson.arguments(), *lesson.notes()]),
        element("div", "".join(tables), class_="mp-tables"),
        _lines("mp-formulas", lesson.size.formulas()),
        _lines("mp-note", [*lesson.size.remarks(), words("needs_scripts")]),
    ]
    return element("div", "\n".join(parts), class_="mp-answer")


def _table(caption: str, box: Box, text: Callable[[Cell], str]) -> str:
    rows = (element("tr", "".join(element("td", text((row, column))) for column in box.columns)) for row in box.rows)
    return element("table", element("caption", typeset(caption), class_="mp-heading") + "".join(rows))


def _lines(kind: str, lines: Iterable[str]) -> str:
    return element("div", "".join(element("div", typeset(line)) for line in lines), class_=kind)
