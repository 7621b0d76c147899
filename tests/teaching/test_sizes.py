import math
import re

import numpy as np
import pytest

import maxpool
from maxpool._core.arguments import parse_window
from maxpool._teaching import size_working
from tests.support import random_plane, random_window


def working(shape, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, *, rank=2, **options):
    window = parse_window(rank, kernel_size, stride, padding, dilation, ceil_mode)
    return size_working(window, shape, **options)


def test_the_tutorial():
    assert working((5, 5), 3) == [
        "size = floor((length + padding - window) / stride) + 1",
        "height: floor((5 + 0 - 3) / 3) + 1 = floor(2 / 3) + 1 = 1",
        "width: floor((5 + 0 - 3) / 3) + 1 = floor(2 / 3) + 1 = 1",
        "The input (5, 5) gives the output (1, 1).",
        "ceil_mode=True would keep the windows that hang over the edge, and give (2, 2).",
        "No window reads rows 3, 4 or columns 3, 4.",
    ]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (working((5, 5), 3, ceil_mode=True), "ceil_mode=False would drop the windows that hang over the edge"),
        (working((5, 5), 3, lang="zh"), "没有任何窗口读取第 3、4 行和第 3、4 列。"),
        (working((4, 4), 2), "ceil_mode=True would give the same.\nEvery cell is read"),
        (working((2, 2), 3, ceil_mode=True), "With ceil_mode=False no window fits"),
        (working((5, 5), 2, None, 1, 1, True), "= 4, but the last window would start past the input, which leaves 3"),
        (working((9, 9), (2, 3), 1, 0, 3), "window = dilation * (kernel_size - 1) + 1 = 4x7"),
        (working((4, 5), 3, 2, "same"), "height: ceil(4 / 2) = 2, padded by 0 before and 1 after"),
        (working((1, 3), 2, 1, 1, 2), "No window reads any cell."),
        (working((1, 11), 1, 5), "reads columns 1 to 4, 6 to 9."),
        (working((100, 1), 1, 2), "29, 31, ... (50 in all)."),
        (working((10**12 + 1, 4), 2), "reads row 1000000000000."),
        (working((10**12, 1), 1, 2), "too long to list"),
        (working((2, 7), 2, rank=1), "width: floor((7 + 0 - 2) / 2)"),
        (working((5, 4, 4, 3), 2, rank=3, channel_axis=-1), "output (2, 2, 2, 3)"),
        (working((5, 4, 4), 2, rank=3), "reads slice 4."),
    ],
)
def test_remarks(lines, expected):
    assert expected in "\n".join(lines)


def test_an_invalid_pooling_has_no_calculation():
    with pytest.raises(maxpool.PoolingError, match="does not fit"):
        working((2, 2), 3)


def test_the_formulas_are_true_and_the_unread_cells_are_named():
    rng = np.random.default_rng(0)
    for _ in range(150):
        window = random_window(rng, 2)
        shape = random_plane(rng, window)
        text = "\n".join(working(shape, **window))
        for name, size in zip(("height", "width"), maxpool.output_shape(shape, **window), strict=True):
            sums, remark = re.search(f"{name}: ([^,\n]*)(.*)", text).groups()
            (result,) = {eval(side, {"floor": math.floor, "ceil": math.ceil}) for side in sums.split("=")}
            assert result - ("but the last window" in remark) == size
        read = {cell for step in maxpool.explain(np.zeros(shape), **window).steps if step.kept for cell in step.cells}
        assert ("No window reads any cell" in text) == (not read)
        for axis, name in enumerate(("row", "column") if read else ()):
            listing = re.search(rf"{name}s? (\d[\d, to]*)", text)
            runs = re.findall(r"(\d+)(?: to (\d+))?", listing[1]) if listing else []
            named = {place for first, last in runs for place in range(int(first), int(last or first) + 1)}
            assert named == set(range(shape[axis])) - {cell[axis] for cell in read}
