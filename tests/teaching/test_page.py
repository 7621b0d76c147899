"""The playground and the SVG in a real browser."""

import itertools

import numpy as np
import pytest
from playwright.sync_api import expect

from maxpool import explain
from tests.support import TUTORIAL
from tests.teaching.browsing import DESKTOP, LAYOUT_FAULTS, PASTE, PHONES, cell, output, press, setting, step, tiles
from tests.teaching.cases import CASES

CROWDED_TEXT = """() => [...document.querySelectorAll("text")].filter((text) => {
    // A text belongs to the nearest rectangle before it or its ancestors: a tile, a card or the sheet.
    let node = text;
    while (node.previousElementSibling?.tagName !== "rect") node = node.parentElement;
    const [inner, outer] = [text, node.previousElementSibling].map((part) => part.getBoundingClientRect());
    return inner.left < outer.left || inner.right > outer.right || inner.bottom > outer.bottom;
}).map((text) => text.textContent)"""

HEIGHT_FROM_BUTTONS_TO_OUTPUT = """() => {
    const box = (query) => document.querySelector(query).getBoundingClientRect();
    return box('[data-grid="output"] .mp-outline').bottom - box('[data-action="next"]').top;
}"""


def test_buttons_and_keys_walk_and_stop_at_the_ends(page, visit):
    visit(explain(TUTORIAL, 3, ceil_mode=True))
    page.keyboard.press("ArrowLeft")
    expect(step(page)).to_have_text("Step 1 of 4: output (0, 0)")
    for value in "351":
        press(page, "Next")
        assert tiles(page, "input", "winner") == tiles(page, "closeup", "winner") == [value]
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    press(page, "Previous")
    keys = ["ArrowRight", "ArrowRight", "ArrowUp", "ArrowUp", "Home", "ArrowDown", "ArrowLeft", "End"]
    for key, number in zip(keys, [4, 4, 2, 2, 1, 3, 2, 4], strict=True):
        page.keyboard.press(key)
        expect(step(page)).to_contain_text(f"Step {number}")


def test_play_pauses_ends_and_starts_again(browser):
    page = browser.new_page(offline=True)  # The shared tab keeps the real clock.
    page.clock.install(time=0)
    page.set_content(explain(TUTORIAL, 3)._repr_html_())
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
    page.close()


def test_pointing_at_an_output_shows_its_window(page, visit):
    visit(explain(TUTORIAL, 3, ceil_mode=True))
    third = page.locator('[data-grid="output"] [data-step="2"]')
    third.hover()
    expect(step(page)).to_have_text("Step 3 of 4: output (1, 0)")
    window, five = page.locator('[data-grid="input"] .mp-outline').bounding_box(), cell(page, 3, 0).bounding_box()
    assert [five[side] - window[side] for side in "xy"] == [2, 2]
    page.mouse.move(0, 0)
    expect(step(page)).to_contain_text("Step 1")
    third.click()
    page.mouse.move(0, 0)
    expect(step(page)).to_contain_text("Step 3")


def test_a_dropped_window_has_no_winner_until_it_is_kept(page, visit):
    visit(explain(TUTORIAL, 3))
    press(page, "Next")
    expect(page.locator(".mp-reasons")).to_contain_text("ceil_mode=False drops it.3 would win")
    assert (tiles(page, "input", "winner"), tiles(page, "input", "would_be_winner")) == ([], ["3"])
    press(page, "Ceil")
    expect(step(page)).to_have_text("Step 2 of 4: output (0, 1)")
    assert (tiles(page, "input", "winner"), output(page)) == (["3"], list("2351"))
    expect(page.get_by_role("button", pressed=True)).to_have_text(["Ceil", "Values"])


def test_the_gradient_adds_up_step_by_step_around_its_holes(page, visit):
    visit(explain([[1, 0, 9, 0, 1]], (1, 2), (1, 2), dilation=(1, 2)))
    press(page, "Gradient")
    assert tiles(page, "input") == list("00100")
    assert len(tiles(page, "input", "hole")) == 1
    title = page.locator('[data-grid="input"] .mp-heading')
    expect(title).to_have_text("Gradient of the input after step 1 of 2")
    press(page, "Show the total")
    expect(title).to_have_text("Gradient of the input: the total")
    assert tiles(page, "input") == list("00200")
    expect(page.locator(".mp-reasons")).to_contain_text("its gradient adds up to 2")
    expect(page.locator(".mp-legend")).to_contain_text("gradient so far")


def test_the_keyboard_alone_changes_settings_and_cells(page, visit):
    visit(explain(TUTORIAL, 3))
    for key in ["Tab"] * 5 + ["2", "Tab", "ArrowDown"]:
        page.keyboard.press(key)
    assert output(page) == list("2353")
    for key in ["Tab"] * 15 + ["ArrowRight", "ArrowRight", "ArrowDown"]:
        page.keyboard.press(key)
    expect(cell(page, 1, 2)).to_be_focused()
    page.keyboard.type("+7.5")  # It is no number at first, and the cell must keep the focus.
    assert output(page) == ["2", "7.5", "5", "3"]
    expect(page.locator(".mp-code")).to_contain_text("[0.0, 1.0, 7.5, 3.0, 1.0]")


def test_a_rounded_cell_is_edited_in_full(page, visit):
    visit(explain([[0.123456789, 0.987654321]], (1, 2)))
    cell(page, 0, 0).focus()
    assert tiles(page, "input") == ["0.123456789", "0.988"]
    cell(page, 0, 0).blur()
    assert tiles(page, "input") == ["0.123", "0.988"]


def test_a_click_selects_a_cell_even_if_the_whole_page_is_selected(page, visit):
    visit(explain([[1, 2]], 1))
    page.keyboard.press("Control+a")
    cell(page, 0, 1).click()
    page.keyboard.type("7")
    assert output(page) == ["1", "7"]


def test_a_refusal_loses_nothing_and_a_reload_keeps_it_all(page, visit):
    visit(explain(TUTORIAL, 3))
    press(page, "Ceil")
    press(page, "Next")
    cell(page, 0, 4).fill("8")
    setting(page, "dilation", 1).fill("1.5")
    page.reload()
    expect(page.get_by_role("alert").first).to_contain_text("dilation=1.5 is not a whole number")
    expect(page.locator("[aria-invalid=true]")).to_have_value("1.5")
    expect(page.locator('[data-grid="output"]')).to_be_hidden()
    setting(page, "dilation", 1).fill("1")
    assert output(page) == list("2851")
    expect(step(page)).to_contain_text("Step 2")
    press(page, "Reset")
    assert output(page) == ["2"]
    setting(page, "stride", 0).fill("1")
    visit(explain([[4, 6]], 1))
    assert output(page) == ["4", "6"], "a file that was saved anew starts afresh"


def test_pasting(page, visit):
    visit(explain(np.zeros((2, 2), np.uint8), 1))
    box, refusal = page.get_by_label("Paste a matrix"), page.locator(".mp-paste [role=alert]")
    for text in [
        "1 -2\n 3  4\n",
        "1\t-2\r\n3\t4",
        "\uff11，−2\n3，4",
        "[[1, -2],\n [3, 4],\n]",
        "[[ 1 -2]\n [ 3  4]]",
        "tensor([[[[1., -2.],\n [3., 4.]]]], dtype=torch.float64)",
        "In [3]: x[0]\nOut[3]: array([[ 1, -2],\n [ 3,  4]])",
        "[1 -2; 3 4]",
        "1 -2\n\n3 4",
    ]:
        box.fill(text)
        assert (output(page), refusal.text_content()) == (["1", "-2", "3", "4"], ""), text
    for text, reason in {
        "1 2\n3": "row 1 has length 1, but row 0 has length 2",
        "1,,2": "row 0, column 1: '' is not a number",
        "1,5;2,5": "'1,5' is not a number",
        "[[[1]], [[2]]]": "more than one matrix",
        "1 2\n3 4\n\n5 6\n7 8": "more than one matrix",
        "[[1, ..., 9]]": "leaves numbers out",
        "1 2\n[3 4]": "'[3' is not a number",
        "10² 1": "'10²' is not a number",
        "1np.5 1": "'1np.5' is not a number",
        "<b>1</b>": "'<b>1</b>' is not a number",
        "0 " * 33: "a 1x33 plane is too large to draw: the limit is 32x32",
        f"0.5 {2**53 + 1}": "which would round it",
        f"-1 {2**63}": "which no 64-bit type holds",
    }.items():
        box.fill(text)
        expect(refusal).to_contain_text(reason)
        assert (box.input_value(), output(page)) == (text, ["1", "-2", "3", "4"])
    cell(page, 0, 0).evaluate(PASTE, "5 nan -inf")
    assert output(page) == ["5", "nan", "-inf"]
    cell(page, 0, 0).fill("<b>{row}</b>")
    expect(page.get_by_role("alert").first).to_contain_text("'<b>{row}</b>' is not a number")
    assert page.locator("b").count() == 0


def test_a_table_pasted_into_the_box_replaces_what_was_there(page, visit):
    visit(explain(TUTORIAL, 1))
    box = page.get_by_label("Paste a matrix")
    box.click()
    box.evaluate(PASTE, "1\t2\r\n3\t4\r\n")
    assert output(page) == list("1234")
    page.keyboard.insert_text("5\t6\n7\t8")  # A phone's keyboard pastes in this way.
    assert output(page) == list("5678")
    page.keyboard.type("9")
    assert output(page) == ["5", "6", "7", "89"]


def test_every_change_can_be_undone_and_redone_after_a_reload(page, visit):
    visit(explain(TUTORIAL, 3))
    box = page.get_by_label("Paste a matrix")
    cell(page, 0, 0).focus()
    changes = [
        lambda: page.keyboard.type("175"),
        lambda: cell(page, 0, 0).press("Backspace"),
        lambda: press(page, "Ceil"),
        lambda: setting(page, "stride", 0).press("ArrowDown"),
        lambda: cell(page, 1, 1).evaluate(PASTE, "1,234"),
        lambda: box.evaluate(PASTE, "1 2\n3"),
        lambda: box.fill(""),
        lambda: press(page, "Reset"),
    ]
    fields = "() => [...document.querySelectorAll('input, textarea, [data-mode]')].map((f) => f.value || f.ariaPressed)"
    states = [page.evaluate(fields)]
    for change in changes:
        change()
        states.append(page.evaluate(fields))
        assert states[-1] != states[-2]
    page.reload()
    for key, expected in [("Control+z", states[-2::-1]), ("Control+Shift+z", states[1:])]:
        for state in expected:
            page.keyboard.press(key)
            assert page.evaluate(fields) == state
    expect(page.get_by_role("button", name="Redo")).to_be_disabled()


def test_a_paste_says_what_it_did_and_typing_after_an_undo_loses_nothing(page, visit):
    visit(explain([[1]], 1))
    cell(page, 0, 0).evaluate(PASTE, "7 8")
    expect(page.locator(".mp-notices")).to_contain_text("The pasted 1x2 matrix replaced the old one")
    press(page, "Undo")
    cell(page, 0, 0).fill("1")
    cell(page, 0, 0).fill("15")
    for expected in (["1"], ["7", "8"], ["1"]):
        press(page, "Undo")
        assert output(page) == expected


def test_guessing(page, visit):
    visit(explain([[1, 2, 2**53, 2**53 + 1, 7]], (1, 2)))
    press(page, "Guess")
    assert tiles(page, "output") == tiles(page, "indices") == ["?", "?", ""]
    assert tiles(page, "input", "winner") == tiles(page, "closeup", "winner") == []
    answer = page.get_by_label("What does this window give?")
    expect(answer).to_be_focused()
    for guess, verdict in [
        ("two", "Type a number"),
        (7, "not 7: this window reads no such number. You have found 0 of 2."),
        (2.0, "Right: output (0, 0) is 2. You have found 1 of 2."),
        (2**53, "another cell of this window beats it"),
        (2**53 + 1, "You have found them all."),
    ]:
        answer.fill(str(guess))
        answer.press("Enter")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text(verdict)
    assert output(page) == ["2", str(2**53 + 1)]
    cell(page, 0, 0).fill("3")
    assert output(page) == []


def test_a_guess_that_is_only_near_the_winner_is_wrong(page, visit):
    visit(explain([[1e-05, 1.0001e-05]], (1, 2)))
    press(page, "Guess")
    assert tiles(page, "input") == ["1e-05", "1.0001e-05"]
    page.keyboard.type("1e-05\n")
    expect(page.get_by_role("status")).to_contain_text("not 1e-05")


def test_no_answer_shows_while_the_page_loads(page):
    html = explain(TUTORIAL, 3)._repr_html_()
    page.set_content(html[: html.rindex("<script>")])
    expect(page.locator("table")).to_have_count(4)
    expect(page.locator("table:visible")).to_have_count(0)


def test_a_wide_grid_scrolls_by_key_and_stays_on_the_step(page, visit):
    page.set_viewport_size(PHONES[0])
    visit(explain(np.arange(29 * 29).reshape(29, 29), 2))
    scroller = page.locator('[data-grid="output"] .mp-scroller')
    expect(scroller).to_have_attribute("tabindex", "0")
    scroller.press("ArrowRight")
    page.wait_for_function("(grid) => grid.scrollLeft >= 40", arg=scroller.element_handle())
    expect(step(page)).to_contain_text("Step 1 of")
    scroller.blur()
    page.keyboard.press("End")
    for choice in ("Ceil", "Gradient", "Floor", "Values"):
        press(page, choice)
        assert page.evaluate(HEIGHT_FROM_BUTTONS_TO_OUTPUT) < PHONES[0]["height"], choice
        assert page.evaluate(LAYOUT_FAULTS) == [], choice


def test_the_chinese_page_names_each_setting_twice(page, visit):
    visit(explain(TUTORIAL, 3, lang="zh"))
    names = ["池化核大小 kernel_size", "步长 stride", "填充 padding", "空洞率 dilation", "取整方式 ceil_mode"]
    expect(page.locator(".mp-name")).to_have_text(names)


def test_without_scripts_the_answer_still_shows(browser):
    page = browser.new_page(java_script_enabled=False, offline=True)
    page.set_content(explain(TUTORIAL, 3, ceil_mode=True)._repr_html_())
    expect(page.get_by_role("table", name="Output (2×2)").get_by_role("cell")).to_have_text(list("2351"))
    assert page.get_by_role("button").count() == 0
    page.close()


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_every_svg_holds_its_text(lang, page, tmp_path):
    for name, (input, arguments) in CASES.items():
        explain(input, **arguments, lang=lang).save(tmp_path / "walk.svg")
        page.evaluate("(svg) => { document.body.innerHTML = svg; }", (tmp_path / "walk.svg").read_text("utf-8"))
        assert page.evaluate(CROWDED_TEXT) == [], name


def test_every_case_fits_every_screen(page, tmp_path):
    table = np.random.default_rng(0).integers(0, 256, (7, 9)), {"kernel_size": 3, "stride": 2}
    cases, languages = CASES | {"table": table}, itertools.cycle(["en", "zh"])
    for name, (input, arguments) in cases.items():
        explain(input, **arguments, lang=next(languages)).save(tmp_path / "walk.html")
        page.set_content((tmp_path / "walk.html").read_text("utf-8"))
        for size in [*PHONES, DESKTOP]:
            page.set_viewport_size(size)
            page.keyboard.press("End")
            assert page.evaluate(LAYOUT_FAULTS) == [], (name, size)
