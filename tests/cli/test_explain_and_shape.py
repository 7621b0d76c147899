import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from maxpool import explain, preview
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
    assert maxpool(f"explain in.npy -k 2 --plane=-1 --slice {text}") == (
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
        ("explain -k 2 -o look.jpg", "end the name in .png"),
        ("explain -k 2 --plane 0 -o look.png", "choose among them with --slice"),
        ("explain -k 2 --lang fr", "--lang: 'fr' is unknown"),
        ("explain -k 2 --ceil-mode True", "--ceil-mode takes no value"),
        ("apply in.npy -k 2 --ceil-mode false", "--ceil-mode takes no value"),
        ("shape 7x7 -k 2 --ceil-mode=1", "--ceil-mode takes no value"),
        ("shape 2x7 -k 3", "use --padding 1 or a smaller --kernel-size"),
        ("shape 7 -k 3", "at least 2 axes"),
        ("shape 1x-7x7 -k 3", "negative size"),
        ("shape Nx7x7 -k 3", "not made of whole numbers"),
    ],
)
def test_refusals(maxpool, line, message):
    assert message in maxpool(line).error


def test_a_file_may_be_called_true(maxpool):
    Path("true").write_text("1 2")
    assert maxpool("apply -k 2 --ceil-mode true").rows == [["2"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain -k 7", "7x7 的窗口放不进输入 (5, 5) 的 5x5 平面；请使用 --padding 1，或减小 --kernel-size"),
        ("explain -k 3 -d 3", "空洞率为 3x3 时跨越 7x7 格"),
        ("explain -k 0", "--kernel-size 0 超出范围"),
        ("explain -k 2 -p 2", "--padding 2 对于 --kernel-size 2x2 和 --dilation 1x1 来说太大"),
        ("explain -k 40 -p 20", "请减小 --kernel-size"),
        ("explain -k 2 --plane 3", "--plane 3 不是输入 (5, 5) 的平面"),
        ("explain -k 2 --slice 9", "--slice 不适用于"),
        ("explain -k 2 --slice x", "既不是下标也不是切片"),
        ("explain -k 2 --channel-axis 5", "--channel-axis 5 不是输入 (5, 5) 的轴"),
        ("explain -k 2 --channel-axis 0", "没有通道就请去掉 --channel-axis"),
        ("explain -k 2 --channel-axis x", "'x' 不是整数"),
        ("explain -k 2 -o a.pdf", "'a.pdf'"),
        ("explain -k 2 a.csv", "a.csv: 没有这个文件"),
        ("explain -k 2 --ceil-mode True", "--ceil-mode 不带值"),
        ("explain -k 2 --what", "无法识别的参数：--what"),
        ("explain -k x", "参数 -k/--kernel-size：'x' 不是由整数组成的"),
        ("explain -k", "后面需要一个值"),
        ("explain", "缺少必需的参数"),
        ("shape 7 -k 3", "至少有 2 个轴"),
        ("shape 0x7 -k 3", "却是空的"),
        ("shape 7x-7 -k 3", "含有负数"),
    ],
)
def test_refusals_in_chinese(maxpool, line, message):
    error = maxpool(f"{line} --lang zh-CN").error.removeprefix("maxpool: error: ")
    assert message in error
    assert not re.search(r"[a-z] (is|has|the|a|or) ", error)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "内容是空的"),
        ("abc", "没有找到任何一行数；第 1 行是 'abc'"),
        ("1,2\n3", "第 2 行有 1 格，而第 1 行有 2 格"),
        ("1,2\n3,x", "第 2 行第 2 列：'x' 不是数"),
        ("1,2\n3,", "第 2 行第 2 列：这一格是空的"),
        ("[[1,2],[3]]", "第 1 行第 8 个字符：这个列表有 1 格"),
        ("1.0e+03 *\n1.5 2", "第 1 行：'1.0e+03 *' 表明这是 MATLAB 的打印结果"),
        ("[,1]\n[1,] 5", "第 1 行：'[,1]' 表明这是 R 的打印结果"),
        ("[[1,...,2]]", "第 1 行第 5 个字符：打印结果里有省略号"),
    ],
)
def test_a_table_is_refused_in_chinese(maxpool, table, message):
    Path("t.csv").write_text(table)
    assert f"t.csv：{message}" in maxpool("explain t.csv -k 1 --lang=ZH").error


def test_a_photo_is_previewed(maxpool):
    photo = np.random.default_rng(0).integers(0, 256, (50, 60, 3), np.uint8)
    Image.fromarray(photo).save("photo.png")
    assert maxpool("explain photo.png -k 3 -o look.png") == (0, "", "")
    assert Path("look.png").read_bytes() == preview(photo, 3, channel_axis=-1)._repr_png_()


def test_apply_points_a_batch_to_its_preview(maxpool):
    batch = np.random.default_rng(0).integers(0, 256, (70, 9, 9, 3), np.uint8)
    np.save("batch.npy", batch)
    flags = "batch.npy -k 3 --channel-axis -1 -o grid.png"
    error = maxpool(f"apply {flags}").error
    assert "preview a batch with `maxpool explain`" in error
    assert "--channel-axis" not in error
    assert maxpool(f"explain {flags}") == (0, "", "")
    assert Path("grid.png").read_bytes() == preview(batch, 3, channel_axis=-1)._repr_png_()


@pytest.mark.parametrize("shape", ["1x64x112x112", "1,64,112,112", "torch.Size([1, 64, 112, 112])"])
def test_shape_shows_both_modes(maxpool, shape):
    outcome = maxpool(["shape", shape, "-k", "3", "--stride", "2"])
    assert outcome.status == 0
    assert "(1, 64, 55, 55)" in outcome.out
    assert "(1, 64, 56, 56)" in outcome.out


def test_shape_refuses_a_photo_as_apply_does(maxpool):
    assert "--channel-axis -1" in maxpool("shape 224x224x3 -k 2").err
    assert "如果是，请指定 --channel-axis -1；" in maxpool("shape 224x224x3 -k 2 --lang zh").err
    assert maxpool("shape 224x224x3 -k 2 --channel-axis -1").err == ""
