"""Tensors: the values of NumPy's arrays, and the gradients of a plain loop, by every route."""

import numpy as np
import pytest

from maxpool import PoolingError, ndimage
from tests.ndimage.loop import MODES, drawn_footprint, drawn_origin, plain_filter
from tests.ndimage.test_scipy import BINARY, GREY, composed  # noqa: F401
from tests.support import DTYPES, FLOATS, assert_same_bits, awkward, to_tensor

torch = pytest.importorskip("torch")


class Watching(torch.overrides.TorchFunctionMode):
    """Under a mode a call is made of torch's own operators, as on another device."""

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        return function(*arguments, **keywords or {})


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_values(dtype, composed):  # noqa: F811
    rng = np.random.default_rng(DTYPES.index(dtype))
    for name in GREY + BINARY:
        cells, footprint, function = awkward((5, 9), dtype, rng), drawn_footprint(rng, 2), getattr(ndimage, name)
        if name in BINARY:
            arguments = {"structure": footprint, "iterations": 2, "mask": rng.random((5, 9)) < 0.7}
        else:
            arguments = {"footprint": footprint, "mode": str(rng.choice(MODES)), "cval": 1}
            arguments |= [{}, {"nodata": 0}, {"output": "float64"}, {"output": "int8"}][rng.integers(4)]
            if dtype in FLOATS and arguments.get("output") == "int8":
                cells = rng.integers(-120, 120, cells.shape).astype(dtype)
        with np.errstate(invalid="ignore"):
            expected = function(cells, **arguments)
        assert_same_bits(function(to_tensor(cells), **arguments), expected, any_nan=True)
        with Watching():
            result = function(to_tensor(cells), **arguments)
        assert_same_bits(result, expected, any_nan=True)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_gradients(dtype):
    rng, is_minimum = np.random.default_rng(FLOATS.index(dtype)), dtype.itemsize == 4
    function = ndimage.minimum_filter if is_minimum else ndimage.maximum_filter
    for turn in range(10):
        cells, footprint = awkward((6, 20), dtype, rng), drawn_footprint(rng, 2)
        modes, origin = rng.choice(MODES, 2).tolist(), drawn_origin(rng, footprint)
        if turn in (2, 4):
            footprint, modes, origin = np.ones((3, 2 * turn), bool), ["reflect", "nearest"], [0, 1]
        nodata = 0 if turn % 2 and dtype.itemsize == 8 else None
        gaps = None if nodata is None else (cells == 0) | (cells != cells)
        values, indices = plain_filter(cells, footprint, modes, 1, origin, is_minimum, gaps)
        upstream, sums = (
            rng.standard_normal(cells.shape).astype(dtype),
            np.zeros(cells.size, np.promote_types(dtype, "f4")),
        )
        for index, term in zip(indices.ravel(), upstream.ravel(), strict=True):
            if index >= 0:
                sums[index] += term
        tensor = to_tensor(np.asfortranarray(cells) if turn > 7 else cells).requires_grad_()
        result = function(tensor, None, footprint, None, modes, 1, origin, nodata=nodata)
        assert_same_bits(result, values, any_nan=True)
        result.backward(to_tensor(upstream))
        assert_same_bits(tensor.grad, sums.astype(dtype).reshape(cells.shape))


def test_cval_wins_by_its_true_value():
    for cval, expected in ((0.1, 1), (0.100000002, 0)):
        tensor = torch.tensor([0.1], requires_grad=True)
        ndimage.maximum_filter(tensor, 3, mode="constant", cval=cval).backward()
        assert tensor.grad.item() == expected


def loss(cells, footprint):
    outline = ndimage.morphological_gradient(cells, footprint=footprint, mode="wrap", axes=(-2, -1))
    return outline + ndimage.maximum_filter(cells, 3, mode="constant", nodata=-9.0)


def test_derivatives_and_transforms():
    cells, disk = torch.randn(2, 4, 5, dtype=torch.float64, generator=torch.manual_seed(0)), ndimage.disk(1)
    assert torch.autograd.gradcheck(loss, (cells.requires_grad_(), disk), check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(lambda cells: loss(cells, disk) ** 2, cells, fast_mode=True)
    assert_same_bits(torch.vmap(lambda each: loss(each, disk))(cells), torch.stack([loss(c, disk) for c in cells]))
    assert loss(cells.to("meta"), disk).shape == cells.shape


def test_compile_heeds_a_new_footprint_and_a_new_size():
    def job(cells, footprint):
        grown = ndimage.binary_dilation(cells > 1, ndimage.disk(2), 2, axes=(1, 2)) ^ ndimage.binary_opening(cells > 0)
        return loss(cells, footprint) * grown + ndimage.white_tophat(cells.to(torch.int8), 2)

    compiled, rng = torch.compile(job, fullgraph=True, backend="aot_eager"), np.random.default_rng(0)
    for shape, footprint in (((2, 6, 20), ndimage.disk(1)), ((2, 7, 21), ~ndimage.disk(1))):
        cells = torch.from_numpy(rng.standard_normal(shape, np.float32)).requires_grad_()
        results = [function(cells, footprint) for function in (compiled, job)]
        assert_same_bits(*results)
        assert_same_bits(*(torch.autograd.grad(result.sum(), cells) for result in results))


def test_an_array_in_a_compiled_function():
    def job(cells):
        return cells + torch.from_numpy(ndimage.white_tophat(cells.numpy(), 3, mode="wrap"))

    assert torch.compile(job, backend="eager")(torch.tensor([1.0, 5, 1])).tolist() == [1, 9, 1]


def test_export_needs_only_torch_and_trace_is_refused():
    class Outline(torch.nn.Module):
        def forward(self, cells):
            return ndimage.morphological_gradient(cells, footprint=[[1, 0, 1], [0, 1, 0]], mode="wrap")

    cells = torch.randn(4, 5, generator=torch.manual_seed(0))
    program = torch.export.export(Outline(), (torch.zeros(4, 5),))
    assert "maxpool" not in str([node.target for node in program.graph.nodes])
    assert_same_bits(program.module()(cells), Outline()(cells))
    with pytest.raises(PoolingError, match="torch.export"):
        torch.jit.trace(Outline(), cells)


def test_output():
    cells = torch.tensor([2.0, 2, 9, 2, 2])
    assert ndimage.white_tophat(cells, footprint=torch.ones(3), output=torch.int16).dtype == torch.int16
    assert ndimage.white_tophat(cells, 3, output=cells) is cells
    assert cells.tolist() == [0, 0, 7, 0, 0]
    for output in (np.empty(5), torch.empty(4), torch.empty(1).expand(5), torch.complex64):
        with pytest.raises(PoolingError, match="output"):
            ndimage.maximum_filter(cells, 3, output=output)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_border_of_a_rounded_marker_is_missing(dtype, requires_grad):
    cells = torch.tensor([1, -9999.9, 2, 3], dtype=dtype, requires_grad=requires_grad)
    result = ndimage.minimum_filter(cells, 3, nodata=-9999.9, mode="constant", cval=-9999.9)
    assert result.tolist() == [1, cells[1].item(), 2, 2]
