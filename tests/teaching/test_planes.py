import re
from contextlib import nullcontext

import dask.array as da
import numpy as np
import pytest
import torch

import maxpool
from maxpool import PoolingError, explain, nn
from tests.support import TUTORIAL

BATCH = np.arange(2 * 3 * 4 * 4).reshape(2, 3, 4, 4)


@pytest.mark.parametrize(
    ("plane", "place"), [(None, (0, 0)), (4, (1, 1)), (-1, (1, 2)), ((1, 0), (1, 0)), ([0, -1], (0, 2))]
)
def test_choosing_a_plane(plane, place):
    explanation = explain(BATCH, 2, plane=plane)
    assert explanation.steps == explain(BATCH[place], 2).steps
    assert f"has 6 planes, each pooled by itself. This is input[{place[0]}, {place[1]}, :, :]" in str(explanation)


def test_a_channel_of_a_photo():
    photo = np.arange(4 * 4 * 3).reshape(4, 4, 3)
    explanation = explain(photo, 2, channel_axis=-1, plane=np.int64(2))
    assert explanation.steps == explain(photo[..., 2], 2).steps
    assert "input[:, :, 2]" in str(explanation)
    assert "The input (4, 4, 3) gives the output (2, 2, 3)." in str(explanation)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_photo_is_refused_with_arguments_that_explain_takes(lang):
    photo = np.zeros((2, 16, 4))
    with pytest.raises(PoolingError, match="channel_axis=-1.*channel_axis=-3$") as caught:
        explain(photo, 2, lang=lang)
    assert str(caught.value).isascii() == (lang == "en")
    assert "(1, 8, 4)" in str(explain(photo, 2, channel_axis=-1, lang=lang))
    assert "(2, 8, 2)" in str(explain(photo, 2, channel_axis=-3, lang=lang))


def test_one_plane_needs_no_note():
    assert "planes" not in str(explain([[TUTORIAL]], 3))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_a_tensor_that_requires_grad(dtype):
    tensor = torch.tensor(TUTORIAL, dtype=dtype, requires_grad=True).reshape(-1, 1, 5, 5)
    assert explain(tensor, 3).steps == explain(TUTORIAL, 3).steps


@pytest.mark.parametrize(
    ("layer", "sizes"),
    [
        (torch.nn.MaxPool2d(2), (2,)),
        (torch.nn.MaxPool2d((3, 2), 2, 1, (1, 2), return_indices=True, ceil_mode=True), ((3, 2), 2, 1, (1, 2), True)),
        (nn.MaxPool2d(2, padding="same_lower"), (2, None, "same_lower")),
    ],
)
def test_a_layer_stands_for_its_sizes(layer, sizes):
    assert str(explain(TUTORIAL, layer)) == str(explain(TUTORIAL, *sizes))


@pytest.mark.parametrize("padding", [0, 1, 2, (1, 2), (2, 1), ((0, 1), (1, 1)), "same"])
@pytest.mark.parametrize("dilation", [1, 2])
def test_a_note_says_when_torch_refuses_the_padding(padding, dilation):
    is_noted = "PyTorch refuses this padding" in str(explain(TUTORIAL, (3, 4), 1, padding, dilation=(dilation, 1)))
    with pytest.raises((RuntimeError, TypeError)) if is_noted else nullcontext():
        torch.nn.functional.max_pool2d(torch.zeros(1, 5, 5), (3, 4), 1, padding, (dilation, 1))


def test_a_layer_must_be_the_right_one_and_come_alone():
    with pytest.raises(TypeError, match="must be a MaxPool2d, not AvgPool2d"):
        explain(TUTORIAL, torch.nn.AvgPool2d(2))
    with pytest.raises(TypeError, match="a layer has its own stride"):
        explain(TUTORIAL, torch.nn.MaxPool2d(2), ceil_mode=True)


def test_a_module_asked_of_the_package_points_to_nn():
    with pytest.raises(ImportError, match="from maxpool.nn import MaxPool2d"):
        from maxpool import MaxPool2d  # noqa: F401
    with pytest.raises(AttributeError, match="from maxpool.nn import MaxUnpool1d"):
        _ = maxpool.MaxUnpool1d
    with pytest.raises(ImportError, match="cannot import name 'other'"):
        from maxpool import other  # noqa: F401


def test_a_byte_swapped_array():
    assert str(explain(np.array(TUTORIAL, ">f4") / 8, 3)) == str(explain(np.array(TUTORIAL, "<f4") / 8, 3))


def test_a_dask_array_is_refused_uncomputed():
    def fail(block):
        raise AssertionError("computed")

    array = da.zeros((2, 8, 8)).map_blocks(fail, meta=np.empty((0, 0, 0)))
    with pytest.raises(TypeError, match=re.escape("input[0, :8, :8].compute()")):
        explain(array, 2)


@pytest.mark.parametrize(
    ("input", "arguments", "error", "message"),
    [
        (BATCH, {"plane": 6}, PoolingError, "from 0 to 5, or indices from (0, 0) to (1, 2)"),
        (BATCH, {"plane": (0, 3)}, PoolingError, "plane=(0, 3) is not a plane of input (2, 3, 4, 4)"),
        (BATCH, {"plane": (0, 0, 0)}, PoolingError, "is not a plane"),
        (TUTORIAL, {"plane": 1}, PoolingError, "it has only one"),
        (BATCH, {"plane": 1.0}, TypeError, "plane must be an integer"),
        (BATCH, {"plane": True}, TypeError, "plane must be an integer"),
        (BATCH[:0], {}, PoolingError, "has no plane"),
        (TUTORIAL, {"lang": "fr"}, PoolingError, "'zh' for Chinese"),
        (TUTORIAL, {"lang": None}, TypeError, "lang must be"),
        ([1, 2, 3], {}, PoolingError, "at least 2 axes"),
        ([[1]], {}, PoolingError, "does not fit"),
        ([["a", "b"]] * 2, {}, TypeError, "input"),
        (np.ma.zeros((4, 4)), {}, TypeError, "mask"),
        (torch.zeros(4, 4, dtype=torch.complex64), {}, TypeError, "complex64"),
        (torch.zeros(4, 4, dtype=torch.float8_e5m2), {}, TypeError, "float8"),
        (torch.zeros(4, 4, device="meta"), {}, TypeError, "meta"),
        (torch.zeros(4, 4).to_sparse(), {}, TypeError, ".to_dense()"),
    ],
)
def test_refusals(input, arguments, error, message):
    with pytest.raises(error, match=re.escape(message)):
        explain(input, 2, **arguments)


@pytest.mark.parametrize(
    ("shape", "arguments", "limit", "crop"),
    [
        ((33, 4), {"kernel_size": 2}, "32x32", np.s_[:8, :]),
        ((9, 3, 10**6, 10**6), {"kernel_size": 3, "plane": 4}, "32x32", np.s_[1, 1, :8, :8]),
        ((500, 500, 3), {"kernel_size": 13, "channel_axis": -1}, "32x32", np.s_[:13, :13, 0]),
        ((32, 32), {"kernel_size": 13, "stride": 1}, "50,000", np.s_[:13, :13]),
    ],
)
@pytest.mark.parametrize("lang", ["en", "zh"])
def test_too_large_names_the_limit_and_a_slice_that_works(shape, arguments, limit, crop, lang):
    array = np.broadcast_to(np.float32(0), shape)
    written = ", ".join(f":{entry.stop or ''}" if isinstance(entry, slice) else str(entry) for entry in crop)
    with pytest.raises(PoolingError, match=f"{limit}.*{re.escape(f'input[{written}]')}$"):
        explain(array, **arguments, lang=lang)
    assert explain(array[crop], arguments["kernel_size"], arguments.get("stride")).steps


def test_the_largest_plane():
    assert len(explain(np.zeros((32, 32)), 3, 1, 1).steps) == 32 * 32


def test_a_window_too_large_to_draw():
    with pytest.raises(PoolingError, match="use a smaller kernel_size or dilation"):
        explain(TUTORIAL, 2**31 - 1, 1, 2**31 - 2)
    with pytest.raises(PoolingError, match="use a larger stride or a smaller window$"):
        explain(TUTORIAL, 32, 1, 31)
