"""The page and the SVG in a real browser."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from maxpool import explain
from tests.support import TUTORIAL
from tests.teaching.cases import CASES

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
SCENE = "[data-scene]:visible"

CROWDED_TEXT = """() => [...document.querySelectorAll("text")].filter((text) => {
    // A text belongs to the nearest rectangle before it or its ancestors: a tile, a card or the sheet.
    let node = text;
    while (node.previousElementSibling?.tagName !== "rect") node = node.parentElement;
    const [inner, outer] = [text, node.previousElementSibling].map((part) => part.getBoundingClientRect());
    return inner.left < outer.left || inner.right > outer.right || inner.bottom > outer.bottom;
}).map((text) => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome", "chrome"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the browser tests need Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A tab that fails its test on any script error or any request for something other than a local file."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 900}, offline=True), []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def visit(page, tmp_path):
    def visit(explanation, name="walk.html"):
        explanation.save(tmp_path / name)
        page.goto((tmp_path / name).as_uri())

    return visit


def step(walk):
    return walk.locator(f"{SCENE} .mp-step")


def press(walk, name):
    walk.get_by_role("button", name=name, exact=True).click()


def texts(walk, selector):
    return walk.locator(f"{SCENE} {selector}").filter(visible=True).all_text_contents()


def test_buttons_and_keys_walk_and_stop_at_the_ends(page, visit):
    visit(explain(TUTORIAL, 3, ceil_mode=True))
    page.keyboard.press("ArrowLeft")
    expect(step(page)).to_have_text("Step 1 of 4: output (0, 0)")
    for value in "351":
        press(page, "Next")
        assert texts(page, ".mp-grid .mp-marks text") == texts(page, ".mp-lens .mp-marks text") == [value]
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    press(page, "Previous")
    expect(step(page)).to_contain_text("Step 3")
    for key, number in [("ArrowRight", 4), ("ArrowRight", 4), ("ArrowLeft", 3), ("Home", 1), ("End", 4)]:
        page.keyboard.press(key)
        expect(step(page)).to_contain_text(f"Step {number}")


def test_play_pauses_ends_and_starts_again(page, visit):
    page.clock.install(time=0)
    visit(explain(TUTORIAL, 3))
    page.clock.pause_at(3600)
    press(page, "Play")
    page.clock.run_for(1300)
    press(page, "Pause")
    page.clock.run_for(10_000)
    expect(step(page)).to_contain_text("Step 2")
    press(page, "Play")
    page.clock.run_for(10_000)
    expect(step(page)).to_contain_text("Step 4")
    press(page, "Play")
    expect(step(page)).to_contain_text("Step 1")


def test_pointing_at_an_output_shows_its_window(page, visit):
    visit(explain(TUTORIAL, 3, ceil_mode=True))
    cell = page.locator(f'{SCENE} [data-for="values"] [data-step="2"]')
    cell.hover()
    expect(step(page)).to_have_text("Step 3 of 4: output (1, 0)")
    winner = page.locator(f'{SCENE} [data-for="values"] .mp-marks text').bounding_box()
    five = page.locator(f'{SCENE} [data-for="values"] rect + text', has_text="5").first.bounding_box()
    assert [round(winner[side] - five[side]) for side in "xy"] == pytest.approx([0, 0], abs=2)
    page.mouse.move(0, 0)
    expect(step(page)).to_contain_text("Step 1")
    cell.click()
    page.mouse.move(0, 0)
    expect(step(page)).to_contain_text("Step 3")


def test_the_switch_keeps_or_drops_the_same_window(page, visit):
    visit(explain(TUTORIAL, 3))
    press(page, "Next")
    expect(step(page)).to_have_text("Step 2 of 4: dropped")
    expect(page.locator(SCENE)).to_contain_text("Output (1×1)")
    press(page, "Ceil")
    expect(step(page)).to_have_text("Step 2 of 4: output (0, 1)")
    expect(page.locator(SCENE)).to_contain_text("Output (2×2)")
    expect(page.get_by_role("button", pressed=True)).to_have_text(["Ceil", "Values"])


def test_the_gradient_view(page, visit):
    visit(explain([[1, 9, 1, 0]], (1, 2), 1))
    press(page, "Gradient")
    assert texts(page, ".mp-panel:first-child svg > g:first-child > text") == ["0", "2", "1", "0"]
    expect(page.locator(f"{SCENE} .mp-words")).to_contain_text("its gradient adds up to 2")


def test_walks_in_one_notebook_keep_to_themselves(page, tmp_path):
    cells = [explain(TUTORIAL, 3)._repr_html_(), explain(TUTORIAL, 2, lang="zh")._repr_html_()]
    notebook = tmp_path / "notebook.html"
    notebook.write_text('<!DOCTYPE html><meta charset="utf-8"><button id="other">other</button>', encoding="utf-8")
    page.goto(notebook.as_uri())
    look = "() => { const style = getComputedStyle(other); return [...style].map((name) => style[name]); }"
    before = page.evaluate(look)
    for cell in [*cells, cells[0]]:
        page.evaluate("(html) => document.body.append(document.createRange().createContextualFragment(html))", cell)
    assert page.evaluate(look) == before
    assert page.locator("[id]").count() == 1
    page.keyboard.press("ArrowRight")
    first, second, third = page.locator(".maxpool-walk").all()
    press(first, "Next")
    press(second, "向上取整")
    page.keyboard.press("End")
    expect(step(first)).to_have_text("Step 2 of 4: dropped")
    expect(step(second)).to_have_text("第 9 步（共 9 步）：输出 (2, 2)")
    expect(step(third)).to_have_text("Step 1 of 4: output (0, 0)")


def test_without_scripts_the_result_still_shows(browser):
    page = browser.new_page(java_script_enabled=False, offline=True)
    page.set_content(explain(TUTORIAL, 3, ceil_mode=True)._repr_html_())
    assert texts(page, '[data-for="values"] [data-step] text') == ["2", "3", "5", "1"]
    assert page.get_by_role("button").count() == 0
    page.close()


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_every_case_fits_its_screen(lang, page, visit):
    for name, (input, arguments) in CASES.items():
        explanation = explain(input, **arguments, lang=lang)
        page.set_viewport_size({"width": 1000, "height": 900})
        visit(explanation, "walk.svg")
        assert page.evaluate(CROWDED_TEXT) == [], name
        visit(explanation)
        tops = page.locator(f"{SCENE} .mp-panel").evaluate_all("(panels) => panels.map((panel) => panel.offsetTop)")
        assert tops == [tops[0]] * 3, f"{name}: the panels stand side by side"
        page.set_viewport_size({"width": 340, "height": 700})
        for choice in ("mode=floor", "view=gradient", "mode=ceil", "view=values"):
            page.locator(f"[data-set-{choice}]").dispatch_event("click")
            assert page.evaluate("document.documentElement.scrollWidth") <= 340, name
        page.keyboard.press("End")
        assert re.findall(r"\d+", step(page).text_content())[:2] == [str(len(explanation.steps))] * 2
