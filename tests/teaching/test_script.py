"""The page's script computes the pooling by itself. These tests type into the page, and compare it with Python."""

import io
import math
import re
from contextlib import redirect_stdout

import numpy as np
import pytest

import maxpool
from maxpool._teaching.svg import typeset
from tests.support import assert_same_bits, awkward, random_plane, random_window
from tests.teaching.browsing import press

TYPES = ["float64", "int64", "uint64", "bool"]
SETTINGS = ["kernel_size", "stride", "padding", "dilation"]

PLAY = """(rounds) => rounds.map(({ matrix, fields, mode }) => {
    const [one, all] = [(query) => document.querySelector(query), (query) => [...document.querySelectorAll(query)]];
    const texts = (query) => all(query).map((part) => part.textContent);
    const type = (input, value) => {
        input.value = value;
        input.dispatchEvent(new Event("input", { bubbles: true }));
    };
    // While the first field is refused, the others cost nothing to type.
    const inputs = all("[data-setting]");
    type(inputs[0], "");
    if (matrix) type(one("textarea"), matrix);
    one(`[data-mode="${mode}"]`).click();
    for (const at of [...inputs.keys()].reverse()) type(inputs[at], fields[at]);
    const refusal = texts(".mp-commentary .mp-refusal div")[1];
    if (refusal) return { refusal };
    const seen = { reasons: texts(".mp-reasons div"), step: one(".mp-step").textContent };
    seen.output = texts('[data-grid="output"] [data-marks~="result"]');
    seen.indices = texts('[data-grid="indices"] [data-marks~="plain"]');
    seen.torch = texts(".mp-notices div");
    seen.size = texts(".mp-formulas div, .mp-remarks div");
    one('[data-choice="gradient"]').click();
    one('[data-action="total"]').click();
    seen.gradient = texts('[data-grid="input"] :is([data-marks*="_gradient"], [data-marks~="faint"])');
    seen.code = texts(".mp-code div").join("\\n");
    one('[data-choice="values"]').click();
    return seen;
})"""


def typed(window, plane=None):
    padding = window["padding"]
    sides = [padding] * 2 if isinstance(padding, str) else [",".join(map(str, np.ravel(side))) for side in padding]
    fields = [str(entry) for name in SETTINGS for entry in (sides if name == "padding" else window[name])]
    matrix = None if plane is None else str(plane.tolist())
    return {"matrix": matrix, "fields": fields, "mode": "ceil" if window["ceil_mode"] else "floor"}


def assert_shows_the_answer(seen, plane, window, lang):
    values, indices = maxpool.max_pool2d(plane, **window, return_indices=True)
    gradient = maxpool.max_pool2d_backward(np.ones(values.shape), indices, plane.shape)
    assert seen["indices"] == list(map(str, indices.ravel()))
    assert seen["gradient"] == [f"{total:.0f}" for total in gradient.ravel()]
    if plane.dtype.kind == "f":
        shown = np.array(seen["output"], float)
        for number, value in zip(shown.tolist(), values.ravel().tolist(), strict=True):
            assert repr(number) in (repr(float(f"{value:.{digits}g}")) for digits in range(3, 18))
            assert math.isnan(value) or math.copysign(1, number) == math.copysign(1, value)
    else:
        assert seen["output"] == list(map(str, values.ravel().tolist()))

    names = {}
    with redirect_stdout(io.StringIO()) as printed:
        exec(seen["code"], names)
    assert printed.getvalue() == f"output:\n{names['output']}\nindices:\n{indices}\ngradient:\n{gradient}\n"
    assert_same_bits(names["output"], values, any_nan=True)
    assert_same_bits(names["indices"], indices)
    assert_same_bits(names["gradient"], gradient)

    lesson = maxpool.explain(plane, **window, lang=lang)._lesson
    number = int(re.search(r"\d+", seen["step"])[0])
    step = lesson.walk.steps[number - 1]
    assert seen["step"] == lesson.heading(number, step)
    assert seen["torch"] == [note for note in lesson.notes() if "PyTorch" in note]
    expected = [*lesson.reasons(step), *lesson.size.formulas(), *lesson.size.remarks()]
    assert list(map(typeset, seen["reasons"] + seen["size"])) == list(map(typeset, expected))


@pytest.mark.parametrize(("seed", "lang"), [(0, "en"), (1, "zh")])
def test_random_settings_and_cells_give_what_max_pool2d_gives(seed, lang, page, visit):
    rng, rounds = np.random.default_rng(seed), []
    for number in range(28):
        window = random_window(rng, 2, largest=3)
        plane = awkward(random_plane(rng, window, slack=4), TYPES[number % 4], rng)
        if number % 8 == 1:
            plane = 2**53 + rng.integers(0, 3, plane.shape)
        if number % 8 == 4:
            plane = rng.standard_normal(plane.shape) * 10.0 ** rng.integers(-6, 3)
        rounds.append((maxpool.max_pool2d(plane.tolist(), 1), window))  # Pasted cells take the type that lists do.
    visit(maxpool.explain([[0]], 1, lang=lang))
    shown = page.evaluate(PLAY, [typed(window, plane) for plane, window in rounds])
    for seen, (plane, window) in zip(shown, rounds, strict=True):
        assert_shows_the_answer(seen, plane, window, lang)


def test_the_python_shown_prints_a_large_result_whole(page, visit, capsys):
    visit(maxpool.explain(np.ones((32, 32), int), 32))
    press(page, "Gradient")
    with np.printoptions():
        exec(page.locator(".mp-code").inner_text(), {})
    assert capsys.readouterr().out.count("0.") == 32 * 32 - 1


@pytest.mark.parametrize("dtype", ["int8", "uint16", "bool", "float16"])
def test_a_window_with_no_cell_gives_the_lowest_of_the_inputs_own_type(dtype, page, visit):
    window = {"kernel_size": (2, 1), "stride": (1, 1), "padding": (1, 0), "dilation": (2, 1), "ceil_mode": False}
    plane = np.ones((1, 2), dtype)
    visit(maxpool.explain(plane, 1))
    [seen] = page.evaluate(PLAY, [typed(window)])
    assert_shows_the_answer(seen, plane.astype(float) if dtype == "float16" else plane, window, "en")


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_page_refuses_in_pythons_words(lang, page, visit):
    usual = {"kernel_size": (2, 2), "stride": (1, 1), "padding": (0, 0), "dilation": (1, 1), "ceil_mode": False}
    changes = [
        {"kernel_size": (7, 2)},
        {"kernel_size": (9, 9), "stride": (2, 2), "ceil_mode": True},
        {"dilation": (1, 9)},
        {"padding": (0, 2)},
        {"padding": ((0, 1), (3, 0))},
        {"kernel_size": (33, 2), "padding": "same"},
        {"kernel_size": (2**31 - 1, 1), "dilation": (2**31 - 1, 1), "padding": "same"},
        {"kernel_size": (32, 32), "padding": (31, 31)},
    ]
    plane = np.zeros((5, 4))
    visit(maxpool.explain(plane, 1, lang=lang))
    for seen, change in zip(page.evaluate(PLAY, [typed(usual | change) for change in changes]), changes, strict=True):
        with pytest.raises(maxpool.PoolingError) as refusal:
            maxpool.explain(plane, **usual | change, lang=lang)
        # A span of 19 digits is rounded on the page.
        assert re.sub(r"\d{19}", "", seen["refusal"]) == re.sub(r"\d{19}", "", str(refusal.value))
