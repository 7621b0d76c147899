"""The playground in a live JupyterLab, served on loopback. `make test-browsers` runs this file."""

import os
import re
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support import TUTORIAL
from tests.teaching.browsing import PASTE, cell, output, step
from tests.teaching.visibility import unreadable_numbers

CELLS = [f"import maxpool\nmaxpool.explain({TUTORIAL}, 3)", "maxpool.explain([[1, 2, 3, 4]], (1, 2), lang='zh')"]
FLAGS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    # These would each ask a server on the internet.
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]


@pytest.fixture
def notebook_url(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "pooling.ipynb")
    # The user's own kernels and settings stay out of it.
    folders = {name: str(tmp_path / name) for name in ("IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")}
    command = [sys.executable, "-m", "jupyterlab", *FLAGS]
    log = tmp_path / "server.log"
    with (
        log.open("w") as file,
        subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders, stderr=file) as server,
    ):
        try:
            while not (url := re.search(r"(http://127\S+)/lab(\?token=\w+)\n", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield f"{url[1]}/doc/tree/pooling.ipynb{url[2]}"
        finally:
            server.terminate()


def test_the_playground_works_and_leaves_the_notebook_alone(browser, notebook_url, screenshots):
    page = browser.new_page(viewport={"width": 1400, "height": 2000})
    page.goto(notebook_url)

    def run_all(last_prompt):
        expect(page.get_by_role("button", name="| Idle")).to_be_visible(timeout=90_000)
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator('[data-command="runmenu:run-all"]').click()
        expect(page.locator(".jp-OutputPrompt").last).to_have_text(f"[{last_prompt}]:", timeout=30_000)
        expect(page.locator(".maxpool-walk[data-view]")).to_have_count(2)

    run_all(2)
    first, second = page.locator(".maxpool-walk").all()
    first.get_by_role("button", name="Ceil").click()
    for key in ["ArrowDown", "d", "d", "a"]:  # The notebook would move on, delete a cell and add one.
        page.keyboard.press(key)
    expect(step(first)).to_contain_text("Step 3 of 4")
    cell(first, 0, 4).click()
    page.keyboard.type("8")
    assert (output(first), output(second)) == (list("2851"), ["2", "4"])
    cell(first, 0, 0).evaluate(PASTE, "1 2 3")
    page.keyboard.press("Control+z")
    assert output(first) == list("2851")
    assert page.locator(".jp-CodeCell").count() == len(CELLS)

    for view in ("values", "gradient", "guess"):
        for playground in (first, second):
            playground.locator(f'[data-choice="{view}"]').click()
        assert unreadable_numbers(page.evaluate, page.screenshot) == [], view
        page.screenshot(path=screenshots / f"jupyterlab {view}.png")

    run_all(4)
    assert output(first) == ["2"]
    first.get_by_role("button", name="Undo").click()
    assert output(first) == list("2851")
