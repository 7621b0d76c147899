"""Several inputs, and a folder for their results."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from maxpool import reference
from tests.support import assert_same_bits

CELLS = np.random.default_rng(0).integers(0, 256, (6, 8), np.uint8)


@pytest.fixture(autouse=True)
def _inputs(_scratch_folder):
    os.mkdir("more")
    for name in ("a.png", "b.png", "more/a.png", "c.jpg", "d.jpg"):
        Image.fromarray(CELLS).save(name)
    np.save("more/e.npy", CELLS)


@pytest.mark.parametrize("folder", ["small/", "small", "new/er/"])
def test_each_result_has_its_input_s_name(maxpool, folder):
    assert maxpool(f"apply a.png b.png more/e.npy -k 2 -o {folder}") == (0, "", "")
    assert sorted(os.listdir(folder)) == ["a.png", "b.png", "e.npy"]
    with Image.open(Path(folder, "b.png")) as image:
        for result in (np.asarray(image), np.load(Path(folder, "e.npy"))):
            assert_same_bits(result, reference.max_pool2d(CELLS, 2))


def test_one_input_may_go_to_a_folder(maxpool):
    assert maxpool("apply b.png -k 2 -o more") == (0, "", "")
    assert maxpool("apply b.png -k 2 -o small/") == (0, "", "")
    assert Path("more/b.png").read_bytes() == Path("small/b.png").read_bytes()


def test_a_note_is_told_once(maxpool):
    [note] = maxpool("apply c.jpg d.jpg -k 2 -o small/").err.splitlines()
    assert "c.jpg and 1 more: JPEG keeps the values only roughly" in note


def test_bad_inputs_are_named_and_the_others_are_done(maxpool):
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:60])
    np.save("tiny.npy", [[1]])
    Image.fromarray(CELLS).save("old.gif")
    bad = ["cut.png", "gone.png", "tiny.npy", "old.gif", "more"]
    outcome = maxpool(["apply", "a.png", *bad, "b.png", "-k", "2", "-o", "small/"])
    *errors, summary = outcome.err.splitlines()
    assert [line.split(": ")[2] for line in errors] == bad
    assert (outcome.status, summary) == (1, "maxpool: error: 5 of 7 inputs could not be pooled")
    assert sorted(os.listdir("small")) == ["a.png", "b.png"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("b.png a.png more/a.png -o small/", "a.png and more/a.png would both go to"),
        ("b.png more/e.npy -o more/", "e.npy is an input"),
        ("a.png -o .", "a.png is an input"),
        ("a.png b.png", "as in -o pooled/"),
        ("a.png b.png -o out.png", "as in -o pooled/"),
        ("a.png - -o small/", "standard input has no name"),
        ("a.png b.png -o small/ --indices where.npy", "--indices names one file"),
    ],
)
def test_a_run_that_is_refused_does_no_work(maxpool, flags, message):
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    assert message in maxpool(f"apply {flags} -k 2").error
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before


def test_ctrl_c_during_a_rename_stops_the_run_after_it(maxpool, monkeypatch):
    replace, handler = Path.replace, signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupted(draft, target):
        replace(draft, target)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Path, "replace", interrupted)
    outcome = maxpool("apply a.png b.png -k 2 -o small/")
    signal.signal(signal.SIGINT, handler)
    assert (outcome.status, os.listdir("small")) == (130, ["a.png"])


def test_a_folder_is_listed_once_however_many_files_it_has(maxpool, monkeypatch):
    listdir, listed = os.listdir, []
    monkeypatch.setattr(os, "listdir", lambda folder: listed.append(str(folder)) or listdir(folder))
    assert maxpool("apply a.png b.png c.jpg d.jpg -k 2 -o small/").status == 0
    assert sorted(listed) == [".", "small"]
