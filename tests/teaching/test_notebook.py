"""A real notebook is run, and its outputs are shown in a browser in the way that Jupyter adds them to its page."""

import base64
import io

import nbformat
import pytest
from nbclient import NotebookClient
from PIL import Image
from playwright.sync_api import expect

from tests.support import TUTORIAL
from tests.teaching.browsing import output, press, setting, step

CELLS = [
    f"import maxpool\nmatrix = {TUTORIAL}\nmaxpool.explain(matrix, 3)",
    "maxpool.explain(matrix, 2, lang='zh')",
    "maxpool.explain(matrix, 3)",
    "maxpool.preview(matrix, 2)",
]
ADD_OUTPUT = "(html) => document.body.append(document.createRange().createContextualFragment(html))"


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    with pytest.MonkeyPatch.context() as patch:
        # Whatever kernels and settings the user has stay out of it.
        for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("jupyter")))
        NotebookClient(notebook, timeout=60, kernel_name="python3").execute()
    return [cell.outputs[-1].data for cell in notebook.cells]


def test_a_preview_is_a_picture(outputs):
    assert Image.open(io.BytesIO(base64.b64decode(outputs[3]["image/png"]))).width > 1000


def test_walks_are_live_and_keep_to_themselves(outputs, page, tmp_path):
    def show_walks():
        for data in outputs[:3]:
            page.evaluate(ADD_OUTPUT, data["text/html"])
        return page.locator(".maxpool-walk").all()

    notebook = tmp_path / "notebook.html"
    notebook.write_text('<!DOCTYPE html><meta charset="utf-8"><button id="other">other</button>', encoding="utf-8")
    page.goto(notebook.as_uri())
    look = "() => { const style = getComputedStyle(other); return [...style].map((name) => style[name]); }"
    before = page.evaluate(look)
    first, second, third = show_walks()
    assert page.evaluate(look) == before
    assert page.locator("[id]").count() == 1

    page.keyboard.press("ArrowRight")
    press(first, "Next")
    press(second, "向上取整")
    second.press("End")
    setting(third, "stride", 1).fill("1")
    expect(step(first)).to_have_text("Step 2 of 4: dropped")
    expect(step(second)).to_have_text("第 9 步（共 9 步）：输出 (2, 2)")
    assert (output(first), output(third)) == (["2"], ["2", "3", "3"])

    page.reload()
    show_walks()
    assert (output(first), output(third)) == (["2"], ["2", "3", "3"])
    third.evaluate("(walk) => walk.remove()")
    page.evaluate(ADD_OUTPUT, outputs[2]["text/html"])
    assert output(third) == ["2"], "a cell that is run again starts afresh"
    press(third, "Undo")
    assert output(third) == ["2", "3", "3"]


def test_a_sandboxed_frame_needs_no_storage(outputs, page):
    page.set_content('<iframe sandbox="allow-scripts" width="900" height="700"></iframe>')
    page.locator("iframe").evaluate("(frame, html) => { frame.srcdoc = html; }", outputs[0]["text/html"])
    walk = page.frame_locator("iframe")
    press(walk, "Ceil")
    assert output(walk) == list("2351")
