"""Every number can be seen, which is more than being in the page."""

import numpy as np
import pytest

from maxpool import explain
from tests.support import TUTORIAL, awkward, random_plane, random_window
from tests.teaching.browsing import DESKTOP, PHONES, press
from tests.teaching.visibility import unreadable_numbers

VIEWS = ["values", "gradient", "guess"]


def unreadable(page):
    return unreadable_numbers(page.evaluate, page.screenshot)


@pytest.mark.parametrize("seed", range(6))
def test_every_number_of_a_random_pooling_can_be_read_in_every_view(seed, page, visit):
    rng = np.random.default_rng(seed)
    window = random_window(rng, 2, largest=3)
    plane = awkward(random_plane(rng, window, slack=3), ["float32", "int16", "bool"][seed % 3], rng)
    page.set_viewport_size([*PHONES, DESKTOP][seed % 4])
    visit(explain(plane, **window, lang=["en", "zh"][seed % 2]))
    for view in VIEWS:
        page.locator(f'[data-choice="{view}"]').dispatch_event("click")
        rng.choice(page.locator('[data-grid="output"] [data-step]').all()).dispatch_event("click")
        assert unreadable(page) == [], view


def test_a_gradient_under_a_hole_can_be_read(page, visit):
    visit(explain(TUTORIAL, 2, 1, dilation=2))
    press(page, "Gradient")
    press(page, "Show the total")
    assert page.locator('[data-marks~="hole"][data-marks~="has_gradient"]').count() > 0
    assert unreadable(page) == []


def test_a_number_under_a_hole_can_be_read_in_the_svg(page, tmp_path):
    explain(TUTORIAL, 2, 2, dilation=2).save(tmp_path / "walk.svg")
    page.set_content((tmp_path / "walk.svg").read_text("utf-8"))
    assert unreadable(page) == []


def test_the_check_finds_each_fault(page, visit):
    page.set_viewport_size(PHONES[0])
    visit(explain([[1, 2, 3, 4, 5, 66666, 7]], (1, 7)))
    styles = ["opacity: 0.3", "background: repeating-linear-gradient(#fff 0 3px, #000 3px 4px)", "font-size: 8px"]
    styles += ["position: fixed; top: -99px", "clip-path: inset(50%)", "width: 20px"]
    page.add_style_tag(content="".join(f'[data-cell="0,{n}"][class][data-marks] {{{s}}}' for n, s in enumerate(styles)))
    assert sorted(fault.split(": ")[1] for fault in unreadable(page)) == [
        "1 is covered or faint",
        "2 is on a pattern",
        "3 is too small",
        "4 is out of reach",
        "5 is covered or faint",
        "66666 is clipped",
    ]
