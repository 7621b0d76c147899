"""Under Inductor: whose code runs, in which layout, and what `patch(compile=True)` puts into a graph."""

import pytest
import torch
import torch.nn.functional as F
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint

import maxpool
from maxpool._torch import eager
from maxpool._torch.inductor import fusing
from maxpool._torch.inductor.rewriting import rewrite
from tests.support import assert_same_bits
from tests.tensors.helpers import assert_same, awkward_tensor, with_gradient


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch._dynamo.reset()


def rewritten(function):
    """As under `patch(compile=True)`, without the time that Inductor takes."""

    def backend(graph, inputs):
        rewrite(graph, inputs)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    return torch.compile(function, fullgraph=True, backend=backend)


def test_small_tensors_are_pooled_in_inductors_loops_by_bits(rng, runs):
    def pools(planar, last, transposed):
        return (
            maxpool.max_pool2d(planar, 3, 2, 1, ceil_mode=True),
            maxpool.max_pool2d(last, 2),
            maxpool.min_pool2d(last, (2, 1), 1, "same", 2),
            maxpool.adaptive_max_pool2d(transposed, (3, None)),
        )

    inputs = (
        awkward_tensor((2, 6, 40), "float32", rng),
        awkward_tensor((2, 35, 6, 7), "float32", rng, last=True),
        awkward_tensor((2, 20, 9), "float64", rng).mT,
    )
    zeros = [torch.where(input.isnan() | (input > 0), -0.0, input) for input in inputs]
    compiled = torch.compile(pools, fullgraph=True)
    actual = compiled(*inputs), compiled(*zeros)
    assert not runs
    assert_same(actual, (pools(*inputs), pools(*zeros)))


@pytest.mark.skipif(not fusing._CAN_ORDER_ZEROS, reason="only x86 fuses")
def test_after_a_convolution_small_windows_are_fused_and_wide_ones_get_channels_last(rng, runs, monkeypatch):
    def network(x):
        features = F.conv2d(x, weight)
        return F.max_pool2d(features * signs, 2), F.max_pool2d(features, 5, 2, 2)

    def integers(*shape):
        return torch.from_numpy(rng.integers(-1, 2, shape)).float()

    # Many cells become zeros of either sign.
    input, weight, signs = integers(2, 3, 40, 40), integers(16, 3, 1, 1), integers(16, 1, 1)
    input[0, 0, 3, 5] = float("nan")
    pooled, pool = [], eager.pool
    monkeypatch.setattr(eager, "pool", lambda *arguments: pooled.append(pool(*arguments)) or pooled[-1])
    with maxpool.patch(compile=True) as patch:
        actual = torch.compile(network, fullgraph=True)(input)
    assert (patch.taken, patch.left, len(runs)) == (1, {}, 1)
    assert [(each.shape, each.stride()) for each in pooled] == [((2, 16, 20, 20), (6400, 1, 320, 16))]
    assert_same(actual, network(input), any_nan=True)


def test_the_disk_cache_keeps_patched_and_stock_graphs_apart(rng, runs):
    input = awkward_tensor((2, 3, 9, 9), "float32", rng).mT
    expected = F.adaptive_max_pool3d(input[0:1].contiguous(), 2, True)
    for compiles in (False, True, False, True):
        torch._dynamo.reset()
        with maxpool.patch(compile=compiles):
            graph = torch.compile(lambda x: F.adaptive_max_pool3d(x, 2, True))
            graph(input[0:1])
        runs.clear()
        assert_same_bits(graph(input[0:1]), expected)
        assert len(runs) == compiles


@pytest.mark.parametrize("last", [False, True])
def test_every_way_of_calling_is_rewritten(last, rng, runs):
    def network(x):
        x = torch.nn.functional.max_pool3d(x[None], 2, 1)[0]
        x = checkpoint(lambda x: torch.max_pool2d(x, [3], [1], 1), x, use_reentrant=False).contiguous()
        x = F.max_unpool2d(*F.max_pool2d(input=x, kernel_size=2, return_indices=True), 2)
        return F.adaptive_max_pool1d(F.max_pool1d(x.flatten(2), 3, ceil_mode=True), 5, True)

    input = awkward_tensor((3, 3, 9, 9), "float32", rng, last=last, nan=False)
    expected = with_gradient(network, input)
    with maxpool.patch(compile=True) as patch:
        assert_same_bits(with_gradient(rewritten(network), input), expected)
    assert (patch.taken, patch.left) == (7, {})


def test_a_subclass_as_input_is_pooled_by_torch_and_what_comes_of_it_by_us(runs):
    class Scan(torch.Tensor):
        pass

    operators = []

    def backend(graph, inputs):
        rewrite(graph, inputs)
        operators.extend(node.target for node in graph.graph.nodes if "pool" in getattr(node.target, "__name__", ""))
        return graph

    pools = torch.compile(lambda x: F.max_pool2d(F.max_pool2d(x[0], 2), 2), backend=backend, fullgraph=True)
    assert type(pools(torch.ones(2, 3, 4, 4).as_subclass(Scan))) is Scan
    assert (operators, len(runs)) == ([F.max_pool2d, torch.ops.maxpool.pool.default], 1)


def _tangent(x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(F.max_pool2d(forward_ad.make_dual(x, x), 2)).tangent


@pytest.mark.parametrize(
    "function",
    [
        torch.vmap(torch.func.grad(lambda x: F.max_pool2d(x, 2).sum())),
        _tangent,
        torch.autocast("cpu")(lambda x: F.max_pool3d(x.bfloat16(), 2)),
        lambda x: F.adaptive_max_pool3d(x[None].contiguous(memory_format=torch.channels_last_3d), 2).view(-1),
    ],
    ids=["torch.func", "tangent", "autocast", "strides"],
)
def test_what_our_operators_cannot_stand_in_for_stays_torchs(function, rng, runs):
    input = awkward_tensor((2, 3, 6, 6), "float32", rng, nan=False)
    assert_same_bits(rewritten(function)(input), function(input))
    assert not runs
