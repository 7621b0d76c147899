from pathlib import Path

import numpy as np
import pytest

from maxpool import explain
from tests.support import TUTORIAL


def test_with_no_file_the_tutorial_is_explained_in_plain_text(maxpool):
    assert maxpool("explain -k 3 --ceil-mode") == (0, f"{explain(TUTORIAL, 3, ceil_mode=True)}\n", "")


def test_every_flag_reaches_the_walk(maxpool):
    cells = np.arange(2 * 5 * 6 * 3).reshape(2, 5, 6, 3)
    np.save("in.npy", cells)
    walk = explain(cells, (3, 2), 1, ((0, 1), (1, 0)), (1, 2), channel_axis=-1, lang="zh", plane=(1, 2))
    flags = "-k 3x2 --stride 1 --padding 0,1,1,0 --dilation 1x2 --channel-axis -1 --lang zh"
    for plane in ("1,2", "5"):
        assert maxpool(f"explain in.npy {flags} --plane {plane}") == (0, f"{walk}\n", "")


def test_a_terminal_gets_colour(maxpool, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[" in maxpool("explain -k 3").out


@pytest.mark.parametrize("name", ["walk.html", "walk.SVG"])
def test_the_walk_is_saved(maxpool, name):
    explain([[1, 2], [3, 4]], 2).save(f"expected-{name}")
    assert maxpool(f"explain - -k 2 -o {name}", b"1 2\n3 4\n") == (0, "", "")
    assert Path(name).read_bytes() == Path(f"expected-{name}").read_bytes()


@pytest.mark.parametrize(("shape", "flags"), [((50, 60), ""), ((2, 50, 60), ""), ((2, 50, 60, 3), "--channel-axis 3")])
def test_the_slice_offered_for_a_large_plane_works(maxpool, shape, flags):
    np.save("in.npy", np.zeros(shape, np.int8))
    way_out = maxpool(f"explain in.npy -k 2 {flags}").error.partition("--slice")[2].split()[0]
    assert maxpool(f"explain in.npy -k 2 {flags} --slice {way_out}").status == 0


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("text", "subscript"),
    [
        ("1,2:6,:4", np.s_[1, 2:6, :4]),
        ("::-1,::-2,-1::-3", np.s_[::-1, ::-2, -1::-3]),
        (":,-2,1::2", np.s_[:, -2, 1::2]),
    ],
)
def test_a_slice_is_numpy_s(maxpool, order, text, subscript):
    cells = np.random.default_rng(0).integers(0, 99, (3, 7, 9))
    np.save("in.npy", np.asarray(cells, order=order))
    assert maxpool(f"explain in.npy -k 2 --plane=-1 --slice={text}") == (
        0,
        f"{explain(cells[subscript], 2, plane=-1)}\n",
        "",
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain -k 2 --slice 9,:", "--slice does not suit input (5, 5)"),
        ("explain -k 2 --slice ::0", "neither an index nor a slice"),
        ("explain -k 2 --plane 3", "--plane 3"),
        ("explain -k 2 -o walk.pdf", ".svg"),
        ("shape 2x7 -k 3", "use --padding 1 or a smaller --kernel-size"),
        ("shape 7 -k 3", "at least 2 axes"),
        ("shape 1x-7x7 -k 3", "negative size"),
        ("shape Nx7x7 -k 3", "not made of whole numbers"),
    ],
)
def test_refusals(maxpool, line, message):
    assert message in maxpool(line).error


@pytest.mark.parametrize("shape", ["1x64x112x112", "1,64,112,112", "torch.Size([1, 64, 112, 112])"])
def test_shape_shows_both_modes(maxpool, shape):
    outcome = maxpool(["shape", shape, "-k", "3", "--stride", "2"])
    assert outcome.status == 0
    assert "(1, 64, 55, 55)" in outcome.out
    assert "(1, 64, 56, 56)" in outcome.out


def test_shape_warns_of_a_photo_as_apply_does(maxpool):
    assert "--channel-axis -1" in maxpool("shape 224x224x3 -k 2").err
    assert maxpool("shape 224x224x3 -k 2 --channel-axis -1").err == ""
