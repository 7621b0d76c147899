"""The playground's main checks in WebKit, which iPhones run. `make test-browsers` runs this file."""

import io
import shutil

import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from maxpool import explain
from tests.support import TUTORIAL
from tests.teaching.browsing import DESKTOP, LAYOUT_FAULTS, PASTE, PHONES, TILES
from tests.teaching.cases import CASES
from tests.teaching.visibility import unreadable_numbers


class Page:
    """A playground in a frame, since a desktop window cannot be as narrow as a phone."""

    def __init__(self, driver, folder):
        self.driver, self.folder = driver, folder

    def visit(self, explanation, size=PHONES[0]):
        explanation.save(self.folder / "walk.html")
        frame = '<iframe src="walk.html" width={width} height={height} style="border: 0; display: block"></iframe>'
        (self.folder / "screen.html").write_text('<!DOCTYPE html><body style="margin: 0">' + frame.format(**size))
        self.driver.get((self.folder / "screen.html").as_uri())
        self.driver.switch_to.frame(0)

    def reload(self):
        self.driver.refresh()
        self.driver.switch_to.frame(0)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def evaluate(self, function, *arguments):
        return self.driver.execute_script(f"return ({function})(...arguments)", *arguments)

    def type(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def screenshot(self):
        # The driver copies the last frame that was painted, which may be out of date.
        self.evaluate("async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); }")
        window, png = Image.open(io.BytesIO(self.driver.get_screenshot_as_png())), io.BytesIO()
        window.crop((0, 0, *self.evaluate("() => [innerWidth, innerHeight]"))).save(png, "PNG")
        return png.getvalue()

    def output(self):
        return [text for marks, text in self.evaluate(TILES, self.find('[data-grid="output"]')) if "result" in marks]


@pytest.fixture(scope="module")
def driver():
    service = webdriver.WebKitGTKService(shutil.which("WebKitWebDriver") or pytest.fail("install webkit2gtk-driver"))
    with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
        driver.set_window_size(1400, 900)
        yield driver


@pytest.fixture
def page(driver, tmp_path):
    yield Page(driver, tmp_path)
    driver.execute_script("sessionStorage.clear()")


def test_stepping_editing_pasting_and_undoing(page):
    page.visit(explain(TUTORIAL, 3))
    page.find('[data-mode="ceil"]').click()
    page.find('[data-action="next"]').click()
    page.type(Keys.ARROW_DOWN)
    assert (page.find(".mp-step").text, page.output()) == ("Step 4 of 4: output (1, 1)", list("2351"))
    page.find('[data-cell="0,4"]').click()
    page.type("8")
    assert page.output() == list("2851")
    page.evaluate(PASTE, page.find("textarea"), "1\t2\t9\n3\t4\t0\n")
    assert page.output() == ["9"]
    page.reload()
    page.find('[data-action="undo"]').click()
    assert page.output() == list("2851")
    ActionChains(page.driver).key_down(Keys.CONTROL).send_keys("z").key_up(Keys.CONTROL).perform()
    assert page.output() == list("2351")


def test_guessing(page):
    page.visit(explain(TUTORIAL, 3, ceil_mode=True))
    page.find('[data-choice="guess"]').click()
    page.type("2", Keys.ENTER, Keys.ENTER)
    assert page.find(".mp-verdict").text == "Right: output (0, 0) is 2. You have found 1 of 4."


@pytest.mark.parametrize("case", CASES)
def test_the_python_shown_gives_the_numbers_shown(case, page):
    input, arguments = CASES[case]
    page.visit(explain(input, **arguments))
    names = {}
    exec(page.find(".mp-code").get_property("innerText"), names)
    shown = [{"True": 1, "False": 0}.get(text, text) for text in page.output()]
    assert [float(text) for text in shown] == pytest.approx(names["output"].astype(float).ravel(), 0.01, 0, nan_ok=True)


@pytest.mark.parametrize("size", [*PHONES, DESKTOP], ids="{0[width]}x{0[height]}".format)
@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("case", ["dropped", "dilated", "many steps"])
def test_every_view_fits_and_its_numbers_can_be_read(case, lang, size, page, screenshots):
    input, arguments = CASES[case]
    page.visit(explain(input, **arguments, lang=lang), size)
    for view in ("values", "gradient", "guess"):
        page.find(f'[data-choice="{view}"]').click()
        page.find('[data-action="next"]').click()
        page.evaluate("() => scrollTo(0, 0)")
        (screenshots / f"{case} {lang} {size['width']} {view}.png").write_bytes(page.screenshot())
        assert page.evaluate(LAYOUT_FAULTS) == [], view
        assert unreadable_numbers(page.evaluate, page.screenshot) == [], view
