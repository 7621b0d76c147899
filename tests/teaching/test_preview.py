import io
import sys

import dask.array as da
import numpy as np
import pytest
import torch
from PIL import Image

from maxpool import PoolingError, max_pool2d, preview
from maxpool._teaching import sheet

BATCH = np.random.default_rng(0).integers(0, 255, (3, 16, 16, 3), np.uint8)


def pixels(look):
    return np.asarray(Image.open(io.BytesIO(look._repr_png_())))


def runs(is_drawn):
    edges = np.flatnonzero(np.diff(is_drawn, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2) if stop - start > 40]


def pictures(look):
    """The pictures on a sheet in reading order. White parts them, and no line of text is as tall as they are."""
    cells = pixels(look)
    bands = [cells[rows] for rows in runs((cells != 255).any(axis=(1, 2)))]
    return [band[:, columns] for band in bands for columns in runs((band != 255).any(axis=(0, 2)))]


def assert_shows(picture, expected):
    """Each cell's colour is at the middle of its place."""
    rows, columns = (
        ((np.arange(n) + 0.5) * side / n).astype(int)
        for n, side in zip(expected.shape, picture.shape[:2], strict=False)
    )
    np.testing.assert_array_equal(picture[rows][:, columns], expected)


@pytest.mark.parametrize("images", [BATCH[0], BATCH])
def test_pictures_come_before_and_after_at_one_size(images):
    pooled = max_pool2d(images, 3, 2, 1, ceil_mode=True, channel_axis=-1)
    shown = pictures(preview(images, 3, 2, 1, ceil_mode=True, channel_axis=-1))
    assert len({picture.shape for picture in shown}) == 1
    for picture, expected in zip(shown, [*images.reshape(-1, 16, 16, 3), *pooled.reshape(-1, 9, 9, 3)], strict=True):
        assert_shows(picture, expected)


def test_colours_are_found_in_a_photo_and_in_a_models_batch():
    expected = pictures(preview(BATCH, 2, channel_axis=-1))
    tensor = (torch.from_numpy(BATCH).permute(0, 3, 1, 2) / 255).requires_grad_()
    for look in (preview(BATCH, 2), preview(tensor, torch.nn.MaxPool2d(2)), preview(tensor, 2, channel_axis=1)):
        np.testing.assert_array_equal(pictures(look), expected)


def test_only_the_first_64_are_read():
    batch = np.broadcast_to(np.arange(80, dtype=np.uint8).reshape(80, 1, 1), (10**9, 80, 8, 8))
    shades = [picture[0, 0, 0] for picture in pictures(preview(batch, 2))]
    assert sorted(shades) == sorted([*range(64)] * 2)


def test_other_numbers_share_one_scale_and_nan_is_magenta():
    before, after = pictures(preview([[-1e308, 0.0, np.nan, 0.0], [-np.inf, -1e308, 1e308, 0.0]], 2))
    black, grey, magenta, white = [0] * 3, [128] * 3, [255, 0, 255], [255] * 3
    assert_shows(before, np.array([[black, grey, magenta, grey], [black, black, white, grey]]))
    assert_shows(after, np.array([[grey, magenta]]))


def test_alpha_is_laid_on_white():
    before, _ = pictures(preview(np.full((4, 4, 2), (0, 51), np.uint8), 2, channel_axis=-1))
    assert np.unique(before).tolist() == [204]


def test_saving(tmp_path):
    look = preview(BATCH, 2)
    look.save(tmp_path / "look.PNG")
    with pytest.raises(PoolingError, match="end the name in .png"):
        look.save(tmp_path / "look.svg")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [look._repr_png_()]
    assert "After: (3, 8, 8, 3)" in repr(look)


def test_without_a_chinese_font_the_captions_are_english(monkeypatch):
    monkeypatch.setattr(sheet, "_chinese_font", lambda size: None)
    with pytest.warns(UserWarning, match="没有找到中文字体") as caught:
        assert preview(BATCH, 2, lang="zh")._repr_png_() == preview(BATCH, 2)._repr_png_()
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("images", "arguments", "error", "message"),
    [
        (BATCH[:0], {}, PoolingError, "has no plane"),
        (BATCH, {"dilation": 99, "lang": "zh"}, PoolingError, "放不进"),
        (BATCH, {"dilation": 10**6, "padding": 10**6}, PoolingError, "too large to preview"),
        (BATCH, {"channel_axis": 4}, PoolingError, "not an axis"),
        (da.zeros((8, 8)), {}, TypeError, "Dask"),
        (Image.new("L", (8, 8)), {}, TypeError, "numpy.asarray"),
    ],
)
def test_refusals(images, arguments, error, message):
    with pytest.raises(error, match=message):
        preview(images, 2, **arguments)


def test_without_pillow_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.delitem(sys.modules, sheet.__name__)
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(ImportError, match="a preview needs pillow"):
        preview(BATCH, 2)
