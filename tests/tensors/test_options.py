"""Minima, `axes=` and `nodata=` where torch is involved: gradients, graphs, modules and the composed fallback."""

import pickle

import numpy as np
import pytest
import torch

import maxpool
from maxpool import PoolingError, _gpu, nn, reference
from maxpool._core.arguments import parse_request
from maxpool._torch import router
from tests.support import DTYPES, assert_same_bits, random_options, to_array, to_tensor

OPTIONS = {"kernel_size": (3, 2), "stride": 2, "padding": (1, 0), "axes": (2, 0), "nodata": 3.0}


class Pool(torch.nn.Module):
    def forward(self, input):
        return maxpool.min_pool2d(input, **OPTIONS), maxpool.max_pool2d(input, **OPTIONS, return_indices=True)[1]


@pytest.fixture
def gappy(rng):
    return torch.from_numpy(rng.choice([3, 3, 3, 3, np.nan, np.inf, -np.inf, 1, 2], (8, 3, 9))).requires_grad_()


def check(pool, input):
    values, indices = pool(input)
    expected, winners = reference.min_pool2d(to_array(input), **OPTIONS, return_indices=True)
    assert_same_bits(values, expected)
    assert_same_bits(indices, reference.max_pool2d(to_array(input), **OPTIONS, return_indices=True)[1])
    assert (winners < 0).any()
    gradient = torch.arange(1.0, values.numel() + 1, dtype=values.dtype).reshape(values.shape)
    [found] = torch.autograd.grad(values, input, gradient)
    assert_same_bits(found, reference.max_pool2d_backward(gradient.numpy(), winners, input.shape, axes=(2, 0)))


def test_eager(gappy):
    check(Pool(), gappy)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compiled(backend, gappy):
    check(torch.compile(Pool(), fullgraph=True, backend=backend, dynamic=backend == "aot_eager"), gappy)


@pytest.mark.parametrize("strict", [False, True])
def test_exported(strict, gappy):
    program = torch.export.export(Pool(), (gappy.detach(),), strict=strict)
    assert "maxpool" not in "".join(str(node.target) for node in program.graph.nodes)
    check(program.module(), gappy)


@pytest.mark.parametrize(("dtype", "values"), [("float32", [1.0, 2.5, -9999.9, np.nan]), ("uint64", [1, 2, 2**64 - 1])])
def test_a_compiled_function_takes_new_values(dtype, values):
    pool = torch.compile(lambda x, value: maxpool.max_pool1d(x, 2, nodata=value), backend="aot_eager", fullgraph=True)
    cells = np.array(values, dtype).repeat(3)
    for value in values:
        assert_same_bits(pool(to_tensor(cells), value), reference.max_pool1d(cells, 2, nodata=value))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_composed_from_torchs_operators(dtype, rng, monkeypatch):
    monkeypatch.setattr(router, "can_compile", lambda: False)
    for _ in range(15):
        cells, name, options = random_options(rng, dtype)
        found, expected = (
            getattr(library, name)(input, **options, return_indices=True)
            for library, input in ((maxpool, to_tensor(cells)), (reference, cells))
        )
        assert_same_bits(found, expected, any_nan=cells.itemsize == 2)


@pytest.mark.parametrize("options", [((0, 1), None, False), (None, 0, False), (None, None, True)])
def test_the_gpu_kernels_are_never_asked(options):
    assert not _gpu.takes(parse_request(2, (2, None, 0, 1, False), False, None, *options))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_modules(rank, rng):
    module = pickle.loads(pickle.dumps(getattr(nn, f"MinPool{rank}d")(3, 2, 1, ceil_mode=True)))
    theirs = getattr(torch.nn, f"MaxPool{rank}d")(3, 2, 1, ceil_mode=True)
    assert not isinstance(module, type(theirs))
    assert module.extra_repr() == theirs.extra_repr()
    input = torch.from_numpy(rng.integers(1, 9, (2, 3, *[6] * rank)).astype("float32")).requires_grad_()
    ours, negated = module(input), -theirs(-input)
    assert_same_bits(ours, negated)
    assert torch.equal(*(torch.autograd.grad(each.sum(), input)[0] for each in (ours, negated)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("record", [torch.jit.script, torch.fx.symbolic_trace])
def test_tools_that_need_torchs_operator_never_get_a_maximum(record):
    with pytest.raises(PoolingError, match="no minimum; use torch.export"):
        record(nn.MinPool2d(2))
