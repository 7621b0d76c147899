import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]

# Emptying the page is cheaper than loading a blank one. A cell that loses the focus saves its state once more.
CLEAR = """async () => {
    await document.body.replaceChildren();
    if (location.protocol === "file:") sessionStorage.clear();
}"""


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome", "chrome"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the browser tests need Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE + NO_GPU)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def tab(browser):
    """One tab serves many tests, since a new one takes longer than most of them."""
    tab, faults = browser.new_page(offline=True), []
    tab.on("pageerror", faults.append)
    tab.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    return tab, faults


@pytest.fixture
def page(tab):
    """A blank page that fails its test on any script error or any request for something other than a local file."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1200, "height": 900})
    yield page
    page.mouse.move(0, 0)
    page.evaluate(CLEAR)
    assert not faults


@pytest.fixture
def screenshots():
    """The folder in which `make test-browsers` leaves screenshots for a person to look at."""
    folder = Path(__file__).parents[2] / "build" / "screenshots"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture
def visit(page, tmp_path):
    def visit(explanation, name="walk.html"):
        explanation.save(tmp_path / name)
        page.goto((tmp_path / name).as_uri())

    return visit
