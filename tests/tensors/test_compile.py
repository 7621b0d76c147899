"""Our kernels inside `torch.compile`."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.testing import CompileCounterWithBackend

import maxpool
from maxpool._core.arguments import parse_request
from maxpool._torch import operators
from tests.support import assert_same_bits, run_python
from tests.tensors.helpers import assert_same, awkward_tensor, saved_by, with_gradient


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch._dynamo.reset()


def compiled(function, backend="aot_eager"):
    return torch.compile(function, fullgraph=True, dynamic=True, backend=backend)


def test_inductor_runs_our_kernels_even_as_the_first_call():
    run_python("""
        import torch, maxpool

        pool = torch.compile(lambda x: maxpool.max_pool2d(x, 3, 2, 1), fullgraph=True, dynamic=True)
        for size in (9, 12):
            input = torch.randn(2, 3, size, 7).contiguous(memory_format=torch.channels_last).requires_grad_()
            expected = torch.nn.functional.max_pool2d(input, 3, 2, 1)
            gradient = torch.randn_like(expected)
            actual = pool(input)
            ours, theirs = (torch.autograd.grad(values, input, gradient)[0] for values in (actual, expected))
            assert torch.equal(actual, expected) and torch.equal(ours, theirs) and ours.stride() == theirs.stride()

        from maxpool._torch import eager
        assert len(eager._bound) == eager.bind_gradient.cache_info().misses == 2
    """)


@pytest.mark.parametrize(
    "function",
    [
        maxpool.nn.MaxPool2d(3, 2, 1, ceil_mode=True),
        lambda x: maxpool.max_pool2d(x, 3, 2, "same", return_indices=True),
        lambda x: maxpool.max_pool2d(x, 2, 1, ((3, 1), (0, 1)), (4, 1), channel_axis=-1),
        lambda x: maxpool.max_pool2d(x, (x.shape[2], 1)),
        lambda x: maxpool.max_pool3d(maxpool.max_pool1d(x, 2), 2),
        maxpool.nn.AdaptiveMaxPool2d((4, None)),
        lambda x: maxpool.max_unpool2d(*maxpool.max_pool2d(x, 2, return_indices=True), 2, output_size=x.shape),
        lambda x: maxpool.max_pool2d_backward(*maxpool.max_pool2d(x, 3, 2, return_indices=True), x.shape),
    ],
)
def test_one_graph_serves_new_sizes_forward_and_backward(function, rng, runs):
    counter = CompileCounterWithBackend("aot_eager")
    graph = compiled(function, counter)
    for shape in [(5, 6, 12, 11), (3, 7, 16, 15)]:
        input = awkward_tensor(shape, "float32", rng, last=True, nan=False)
        runs.clear()
        expected = with_gradient(function, input)
        eager_runs = len(runs)
        assert_same(with_gradient(graph, input), expected, any_nan=True)
        assert len(runs) == 2 * eager_runs > 0
    assert counter.frame_count == 1


def test_a_compiled_forward_saves_taps(rng):
    graph, input = compiled(maxpool.nn.MaxPool2d(2)), torch.ones(2, 3, 8, 8, requires_grad=True)
    graph(input)
    assert [saved.dtype for saved in saved_by(lambda: graph(input))] == [torch.uint8]


def test_masks_out_and_a_changing_radius(rng, runs):
    def grow(mask, radius, out):
        return maxpool.max_pool2d(mask, 2 * radius + 1, 1, radius, out=out)

    counter = CompileCounterWithBackend("aot_eager")
    graph, mask, out = compiled(grow, counter), awkward_tensor((20, 21), "bool", rng), torch.ones(20, 21).bool()
    for radius in (2, 3, 4):
        graph(mask, radius, out)
        assert_same_bits(out, grow(mask, radius, None))
    assert (counter.frame_count, len(runs)) == (1, 6)


def test_numpy_integers_are_sizes_too(rng):
    def pool(x, size):
        return maxpool.max_pool2d(module(x), (size, 1))

    module, input = maxpool.nn.MaxPool2d(np.int32(2)), awkward_tensor((2, 12, 12), "float32", rng)
    whole, in_pieces = compiled(pool, "eager"), torch.compile(lambda x, size: pool(x, size + 1), backend="eager")
    for size in np.array([2, 3]):
        assert_same_bits(whole(input, size), pool(input, size))
        assert_same_bits(in_pieces(input, size), pool(input, size + 1))


def test_transforms_inside_a_compiled_function_go_to_torch(rng, runs):
    input = awkward_tensor((2, 3, 6, 6), "float32", rng)
    actual = compiled(torch.vmap(torch.func.grad(lambda x: maxpool.max_pool2d(x, 2).sum())))(input)
    assert_same_bits(actual, torch.func.grad(lambda x: F.max_pool2d(x, 2).sum())(input))
    assert not runs


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_other_backends_than_inductor_get_torchs_own_graph(mode):
    def operators_of_graph():
        found = []

        def record(graph, _):
            found.extend(str(node.target) for node in graph.graph.nodes if node.op == "call_function")
            return graph

        torch._dynamo.reset()
        with mode():
            model = torch.nn.Sequential(torch.nn.MaxPool3d(1), torch.nn.MaxPool2d(2), torch.nn.AdaptiveMaxPool2d(1))
            compiled(model, aot_autograd(fw_compiler=record))(torch.ones(2, 3, 4, 4))
        return found

    expected = operators_of_graph()
    with maxpool.patch(compile=True) as patch:
        assert operators_of_graph() == expected
    assert patch.left == {}
    assert operators_of_graph() == expected


def test_a_patch_that_has_ended_leaves_nothing_behind_in_the_compiler(rng):
    input, gradient = awkward_tensor((2, 6, 6), "float32", rng), torch.func.grad(lambda x: F.max_pool2d(x, 2).sum())
    torch.ops.aten.max_pool2d.default._dispatch_cache.clear()  # as in a new process
    with maxpool.patch():
        with_gradient(compiled(torch.nn.MaxPool2d(2)), input)
    assert_same_bits(compiled(gradient)(input), gradient(input))


@pytest.mark.filterwarnings("error")
def test_a_patched_call_that_dynamo_skips_is_an_eager_call():
    skipped = torch.compiler.disable(lambda x: torch.max_pool2d(x, 2), recursive=False)
    with maxpool.patch() as patch:
        assert torch.compile(lambda x: skipped(x + 1), backend="eager")(torch.ones(1, 2, 2)).item() == 2
    assert (patch.taken, patch.left) == (1, {})


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_refusal_is_still_a_pooling_error():
    with pytest.raises(maxpool.PoolingError, match="does not fit"):
        torch.compile(lambda x: maxpool.max_pool2d(x, 5), backend="eager")(torch.ones(1, 4, 4))


def test_opcheck(rng):
    input = torch.from_numpy(rng.standard_normal((2, 7, 6, 3))).permute(0, 3, 1, 2)
    window = operators._encode(parse_request(2, (3, 2, 1, 1, False), False, None))
    values, taps = torch.ops.maxpool.pool_with_winners(input, *window, True)
    _, indices = torch.ops.maxpool.pool_with_winners(input, *window, False)
    torch.library.opcheck(torch.ops.maxpool.pool, (input, *window))
    torch.library.opcheck(torch.ops.maxpool.pool_with_winners, (input.requires_grad_(), *window, True))
    torch.library.opcheck(torch.ops.maxpool.scatter, (values.requires_grad_(), taps, *window[:4], input.shape, True))
    torch.library.opcheck(torch.ops.maxpool.spread, (values, indices, [2, 3], [7, 6], False, True))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch.ops.maxpool.pool(x, "floor", [], None, None, None, False),
        lambda x: torch.ops.maxpool.pool(x, "floor", [2, 0, 1, 0, 0], None, None, None, False),
        lambda x: torch.ops.maxpool.scatter(x, x.byte(), "floor", [2, 2, 1, 0, 0], None, None, [2, 2], False),
        lambda x: torch.ops.maxpool.spread(x, x.long()[:1], [1], [4], False, False),
        lambda x: torch.ops.maxpool.spread(x, x.long(), [1], [-4], False, False),
        lambda x: torch.ops.maxpool.spread(x, x.long(), [1, 1], [4, 4], False, False),
    ],
)
def test_the_operators_check_their_arguments(call):
    with pytest.raises(maxpool.PoolingError):
        call(torch.ones(2, 2))
