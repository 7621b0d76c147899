"""`maxpool.patch()`: our kernels behind torch's own functions, and nothing else changed."""

import asyncio
import itertools
import threading
import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.nn.functional import max_pool2d as imported_early
from torch.testing._internal.two_tensor import TwoTensor

import maxpool
from maxpool._torch.overrides import OPERATORS
from tests.support import assert_same_bits, random_plane, random_window, run_python
from tests.tensors.helpers import assert_same, awkward_tensor, saved_by, with_gradient


class PadsItself(torch.nn.MaxPool2d):
    def forward(self, input):
        return F.max_pool2d(F.pad(input, (0, 1, 0, 1), value=float("-inf")), self.kernel_size)


@pytest.fixture
def input(rng):
    return awkward_tensor((2, 3, 8, 8), "float32", rng)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_way_of_calling_is_taken(input, runs):
    module = torch.nn.MaxPool2d(2)
    ways = [
        module,
        PadsItself(3),
        lambda x: imported_early(x, 2),
        lambda x: torch.max_pool2d(x, [3], [], 1),
        torch.jit.script(module),
        lambda x: F.max_pool1d(x[0], 3, 2),
        lambda x: F.max_pool3d(x, 2, ceil_mode=True),
        lambda x: F.adaptive_max_pool1d(x[0], 3),
        torch.nn.AdaptiveMaxPool2d((3, None)),
        torch.nn.AdaptiveMaxPool3d(2, return_indices=True),
        lambda x: F.max_pool1d(x[0], 3, 2, return_indices=True),
        torch.nn.MaxPool2d(3, 2, 1, return_indices=True),
        torch.nn.MaxPool3d(2, return_indices=True),
    ]
    for way in ways:
        expected = way(input), with_gradient(way, input)
        runs.clear()
        with maxpool.patch() as patch:
            assert_same(way(input), expected[0])
            assert_same(with_gradient(way, input), expected[1])
            with torch.inference_mode():
                assert_same(way(input), expected[0])
        assert (patch.taken, patch.left, len(runs)) == (3, {}, 4)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_scripted_model_keeps_our_kernels_after_warming_up(input):
    model = torch.jit.script(torch.nn.Sequential(torch.nn.ReLU(), torch.nn.MaxPool2d(2), torch.nn.Tanh()))
    with maxpool.patch() as patch:
        for _ in range(4):
            model(input)
        for _ in range(4):
            with_gradient(model, input)
    assert patch.taken == 8


@pytest.mark.parametrize("last", [False, True])
def test_results_and_gradients_stay_the_same(last, rng):
    for _ in range(4):
        window = random_window(rng, 2, for_torch=True)
        input = awkward_tensor((2, 3, *random_plane(rng, window, empty_windows=False)), "float32", rng, last=last)
        module = torch.nn.MaxPool2d(**window)
        expected = with_gradient(module, input)
        with maxpool.patch():
            assert_same(with_gradient(module, input), expected)


@pytest.mark.parametrize("name", ["max_pool{}d", "max_pool{}d_with_indices", "adaptive_max_pool{}d"])
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("is_batched", [False, True])
def test_strides_are_torchs_for_every_order_of_axes(name, rank, is_batched, rng):
    ndim, function = rank + 1 + is_batched, getattr(F, name.format(rank))

    def outcome(input, size):
        try:
            return function(input, size), with_gradient(lambda x: function(x, size), input)
        except RuntimeError as error:
            return str(error)

    cases = []
    for order in itertools.permutations(range(ndim)):
        for shape in ((2, 3, 4, 5, 6)[-ndim:], *rng.choice([1, 1, 2, 4], (1 if ndim == 5 else 3, ndim)).tolist()):
            whole = torch.from_numpy(rng.standard_normal([shape[dim] + 1 for dim in order], np.float32))
            crop = whole.permute(np.argsort(order).tolist())[tuple(map(slice, shape))]
            for input in (crop, crop.permute(order).contiguous().permute(np.argsort(order).tolist())):
                size = [min(2, length) for length in shape[-rank:]]
                cases.append((input, size, outcome(input, size)))
    with maxpool.patch() as patch:
        for input, size, expected in cases:
            if isinstance(expected, str):
                assert outcome(input, size) == expected
            else:
                assert_same(outcome(input, size), expected)
    assert patch.taken == 2 * sum(not isinstance(expected, str) for *_, expected in cases) > 0


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("is_batched", [False, True])
def test_unpooling_is_taken_with_torchs_strides_and_gradient(rank, is_batched, rng, runs):
    pool, unpool = getattr(F, f"max_pool{rank}d"), getattr(F, f"max_unpool{rank}d")
    input = awkward_tensor((2, 3, 5, 7, 5)[1 - is_batched : 2 + rank], "float32", rng)
    pooled = pool(input, 3, 2, 1, return_indices=True)
    layouts = [
        lambda x: x,
        lambda x: x.movedim(-rank - 1, -1).contiguous().movedim(-1, -rank - 1),
        lambda x: x.mT.contiguous().mT,
    ]
    for of_values, of_indices in itertools.product(layouts, layouts[:2]):
        values, indices = of_values(pooled[0]), of_indices(pooled[1])
        expected = with_gradient(lambda x, indices=indices: unpool(x, indices, 3, 2, 1), values)
        runs.clear()
        with maxpool.patch() as patch:
            assert_same(with_gradient(lambda x, indices=indices: unpool(x, indices, 3, 2, 1), values), expected)
        assert (patch.taken, patch.left, len(runs)) == (1, {}, 1)


def test_a_decorated_function_is_patched_only_while_it_runs(input):
    patch = maxpool.patch()

    @patch
    def pool(times):
        """Pools, and then calls itself."""
        F.max_pool2d(input, 2)
        if times == 0:
            raise KeyError
        if times > 1:
            pool(times - 1)
            F.max_pool2d(input, 2)

    for times in (1, 2):
        F.max_pool2d(input, 2)
        pool(times)
    with pytest.raises(KeyError):
        pool(0)
    F.max_pool2d(input, 2)
    assert (patch.taken, pool.__name__, pool.__doc__) == (5, "pool", "Pools, and then calls itself.")


def test_generators_and_coroutines_are_patched_step_by_step(input):
    patch = maxpool.patch()

    @patch
    def steps():
        try:
            size = yield F.max_pool2d(input, 2)
            yield F.max_pool2d(input, size)
        finally:
            F.max_pool2d(input, 2)

    @patch
    async def serve():
        await asyncio.sleep(0)
        return F.max_pool2d(input, 8)

    async def beside_another_task():
        async def other():
            F.max_pool2d(input, 2)

        return (await asyncio.gather(serve(), other()))[0]

    generator = steps()
    next(generator)
    F.max_pool2d(input, 2)
    assert generator.send(4).shape == (2, 3, 2, 2)
    generator.close()
    assert asyncio.run(beside_another_task()).shape == (2, 3, 1, 1)
    assert patch.taken == 4


def test_decorating_a_class_is_refused_and_leaves_torch_alone(input, runs):
    with pytest.raises(TypeError, match="decorate a method"):
        maxpool.patch()(PadsItself)
    F.max_pool2d(input, 2)
    assert not runs


def test_our_calls_appear_in_the_profiler(input):
    with torch.profiler.profile(acc_events=True) as profile:
        maxpool.nn.MaxPool2d(2)(input)
        with maxpool.patch():
            with_gradient(torch.nn.MaxPool2d(2), input)
    names = [event.name for event in profile.events() if event.name.startswith("maxpool::")]
    assert names == ["maxpool::forward", "maxpool::forward", "maxpool::backward"]


@pytest.mark.filterwarnings("ignore:.*quantize")
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_only_dense_tensors_on_the_cpu_are_counted(mode):
    ones = torch.ones(1, 1, 2, 2)
    with maxpool.patch() as patch, mode():
        assert F.max_pool2d(ones.to("meta"), 2).shape == (1, 1, 1, 1)
        assert F.max_pool2d(torch.quantize_per_tensor(ones, 0.5, 0, torch.quint8), 2).item() == 1
        if torch.backends.mkldnn.is_available():
            assert F.max_pool2d(ones.to_mkldnn(), 2).to_dense().item() == 1
    assert (patch.taken, patch.left) == (0, {})


def test_patches_may_come_and_go_while_other_threads_pool():
    run_python("""
        import threading, time, torch, maxpool

        input, stop, wrong = torch.rand(2, 3, 16, 16), threading.Event(), []
        expected = torch.max_pool2d(input, 2)
        before = torch._C._dispatch_dump_table("aten::max_pool2d")

        def pool():
            while not stop.is_set():
                if not torch.equal(torch.max_pool2d(input, 2), expected):
                    wrong.append(True)

        threads = [threading.Thread(target=pool) for _ in range(4)]
        with maxpool.patch() as first:
            for thread in threads:
                thread.start()
            while first.taken < 100:
                time.sleep(0.01)
        taken, end = first.taken, time.monotonic() + 1
        while time.monotonic() < end:
            maxpool.patch().undo()
        stop.set()
        for thread in threads:
            thread.join()
        maxpool.patch().undo()
        assert not wrong and first.taken == taken
        assert torch._C._dispatch_dump_table("aten::max_pool2d") == before
    """)


def test_training_saves_a_byte_for_each_output(input):
    with maxpool.patch():
        (saved,) = saved_by(lambda: F.max_pool2d(input.requires_grad_(), 2))
    assert (saved.dtype, saved.shape) == (torch.uint8, (2, 3, 4, 4))


def test_a_window_with_no_real_cell_is_corrected():
    with maxpool.patch():
        values, gradient = with_gradient(lambda x: F.max_pool1d(x, 2, 1, 1, 2), torch.tensor([[7.0]]))
    assert (values.item(), gradient.item()) == (float("-inf"), 0)


def test_patches_nest_and_undo_restores_torch_exactly(input, runs):
    backend = torch._TorchCompileInductorWrapper

    def tables():
        return [torch._C._dispatch_dump_table(f"aten::{each.name}") for each in OPERATORS] + [backend.__call__]

    before = tables()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        outer, inner = maxpool.patch(compile=True), maxpool.patch()
    F.max_pool2d(input, 2)
    outer.undo()
    outer.undo()
    F.max_pool2d(input, 2)
    inner.undo()
    F.max_pool2d(input, 2)
    assert (outer.taken, inner.taken, len(runs)) == (1, 2, 2)
    assert tables() == before
    with pytest.raises(KeyError), maxpool.patch():
        raise KeyError
    assert tables() == before


def test_calls_from_other_threads_are_taken(input):
    with maxpool.patch() as patch:
        threads = [threading.Thread(target=lambda: [F.max_pool2d(input, 2) for _ in range(50)]) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert patch.taken == 200


def _bytes_with_channels_last(*plane):
    return torch.zeros(1, *plane, 2, dtype=torch.uint8).movedim(-1, 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: F.max_pool2d(torch.ones(4, 4), 2),
        lambda: F.max_pool2d(torch.ones(1, 1, 1, 4, 4), 2),
        lambda: F.max_pool2d(torch.ones(1, 0, 4, 4), 2),
        lambda: F.max_pool2d(torch.ones(1, 0, 4), 2),
        lambda: F.max_pool2d(torch.ones(1, 4, 4), 5),
        lambda: F.max_pool2d(torch.ones(1, 4, 4), 0),
        lambda: F.max_pool2d(torch.ones(1, 4, 4), (1, 2, 3)),
        lambda: F.max_pool2d(torch.ones(1, 4, 4), 3, 1, 2),
        lambda: F.max_pool2d(torch.ones(1, 4, 4), 2, 0),
        lambda: F.max_pool2d(torch.ones(1, 4, 4).bool(), 2),
        lambda: F.max_pool2d(torch.ones(1, 4, 4).to(torch.uint16), 2),
        lambda: F.max_pool2d(torch.ones(1, 4, 4).cfloat(), 2),
        lambda: F.max_pool2d(_bytes_with_channels_last(8, 16), 2),
        lambda: F.max_pool3d(_bytes_with_channels_last(2, 8, 8), 2),
        lambda: F.max_pool1d(torch.ones(1, 4).int(), 2),
        lambda: F.adaptive_max_pool2d(torch.ones(1, 4, 4).int(), 2),
        lambda: F.adaptive_max_pool2d(torch.ones(1, 4, 4), -1),
        lambda: F.adaptive_max_pool2d(torch.ones(1, 4, 4), [2]),
        lambda: F.max_pool3d(torch.ones(2, 4, 4, 3).movedim(-1, 1), 2),
        lambda: F.max_pool2d(torch.ones(1, 4, 4), 3, 1, 2, return_indices=True),
        lambda: F.max_unpool1d(torch.ones(1, 1), torch.tensor([[-1]]), 2),
        lambda: F.max_unpool1d(torch.ones(1, 1), torch.tensor([[2]]), 2),
        lambda: F.max_unpool1d(torch.ones(1, 1), torch.tensor([[0]]).int(), 2),
        lambda: F.max_unpool1d(torch.ones(1, 1).int(), torch.tensor([[0]]), 2),
        lambda: F.max_unpool1d(torch.ones(1, 2), torch.tensor([[0]]), 2),
        lambda: F.max_unpool2d(torch.ones(1, 1), torch.tensor([[0]]), 2),
        lambda: torch.ops.aten.max_unpool3d(
            torch.ones(1, 1, 1, 1), torch.zeros(1, 1, 1, 1).long(), [2] * 3, [0] * 3, [0] * 3
        ),
    ],
)
def test_refusals_are_in_torchs_own_words(call):
    with pytest.raises((RuntimeError, IndexError)) as theirs:
        call()
    with maxpool.patch() as patch, pytest.raises(theirs.type) as ours:
        call()
    assert (ours.type, str(ours.value)) == (theirs.type, str(theirs.value))
    assert (patch.taken, patch.left.total()) == (0, 1)


@pytest.mark.filterwarnings("ignore:.*deterministic")
def test_what_is_left_to_torch_is_counted_by_reason(input, runs):
    def loss(x):
        return F.adaptive_max_pool2d(x, 2).sum()

    def calls():
        with torch.autograd.forward_ad.dual_level():
            dual = F.max_pool2d(torch.autograd.forward_ad.make_dual(input, input), 2)
            tangent = torch.autograd.forward_ad.unpack_dual(dual).tangent
        return tangent, torch.func.grad(loss)(input), F.max_pool2d(TwoTensor(input, input), 2).a

    expected = calls()
    with maxpool.patch() as patch:
        assert_same_bits(calls(), expected)
        F.max_pool2d(torch._neg_view(input), 2)
        torch.use_deterministic_algorithms(True, warn_only=True)
        try:
            F.max_unpool1d(torch.ones(1, 1), torch.tensor([[0]]), 2)
        finally:
            torch.use_deterministic_algorithms(False)
    reasons = ["forward-mode AD", "torch.func", "tensor subclass", "tensor kind", "deterministic mode"]
    assert patch.left == dict.fromkeys(reasons, 1)
    assert not runs
    assert "0 calls taken, 5 left to torch" in repr(patch)
