"""The way from the public calls to the kernels: the switch, autograd and the operators."""

import os
import sys

import numpy as np
import pytest

import maxpool
from maxpool import _gpu, reference
from tests.support import BFLOAT16, assert_same_bits, awkward, channels_last, to_tensor

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")

from maxpool._gpu import launch  # noqa: E402

WINDOW = {"kernel_size": (3, 2), "stride": 2, "padding": 1}


@pytest.fixture
def launches(monkeypatch):
    """Each launch's direction and type of winners."""
    seen, run = [], launch.run

    def watched(cells, pooled, winners, pooling, *, backward):
        seen.append(("backward" if backward else "forward", None if winners is None else winners.dtype))
        run(cells, pooled, winners, pooling, backward=backward)

    monkeypatch.setattr(launch, "run", watched)
    return seen


@pytest.fixture
def array():
    return awkward((2, 4, 6, 5), "float32", np.random.default_rng(0))


def assert_trains(pool, array, device, rank=2, **window):
    """`pool` gives the reference's values and gradient. Returns both, as tensors."""
    values, indices = getattr(reference, f"max_pool{rank}d")(array, **window, return_indices=True)
    gradient = np.random.default_rng(1).normal(size=values.shape).astype(array.dtype)
    input = to_tensor(array).to(device).requires_grad_()
    result = pool(input)
    (sums,) = torch.autograd.grad(result, input, to_tensor(gradient).to(device))
    assert_same_bits(result, values)
    assert_same_bits(sums, getattr(reference, f"max_pool{rank}d_backward")(gradient, indices, array.shape))
    return result, sums


def test_inference_writes_no_winners(device, launches, array):
    result = maxpool.max_pool2d(to_tensor(array).to(device), **WINDOW)
    assert_same_bits(result, reference.max_pool2d(array, **WINDOW))
    assert (result.device.type, launches) == (device, [("forward", None)])


def test_indices_and_their_gradient(device, launches, array):
    def pool(input):
        both = maxpool.max_pool2d(input, **WINDOW, return_indices=True)
        assert_same_bits(both, reference.max_pool2d(array, **WINDOW, return_indices=True))
        return both[0]

    assert_trains(pool, array, device, **WINDOW)
    assert launches == [("forward", torch.int64), ("backward", torch.int64)]


@pytest.mark.parametrize("layout", [np.ascontiguousarray, channels_last])
def test_the_module_trains_on_one_byte_per_output(device, launches, array, layout):
    array, saved = layout(awkward(array.shape, BFLOAT16, np.random.default_rng(2))), []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor) or tensor, lambda tensor: tensor):
        result, sums = assert_trains(maxpool.nn.MaxPool2d(**WINDOW), array, device, **WINDOW)
    assert launches == [("forward", torch.uint8), ("backward", torch.uint8)]
    assert [tensor.nbytes for tensor in saved] == [result.numel()]
    assert sums.stride() == to_tensor(array).stride()
    assert result.stride() == torch.max_pool2d(to_tensor(array), **WINDOW).stride()


@pytest.mark.parametrize(("kernel", "kept"), [(3, torch.uint8), (257, torch.int64)])
def test_one_axis_trains(device, launches, array, kernel, kept):
    window = {"kernel_size": kernel, "stride": 2, "padding": "same"}
    assert_trains(lambda input: maxpool.max_pool1d(input, **window), array[0], device, rank=1, **window)
    assert launches == [("forward", kept), ("backward", kept)]


def test_a_broadcast_gradient(device, launches, array):
    input = to_tensor(channels_last(array)).to(device).requires_grad_()
    maxpool.max_pool2d(input, **WINDOW).sum().backward()
    values, indices = reference.max_pool2d(array, **WINDOW, return_indices=True)
    assert_same_bits(input.grad, reference.max_pool2d_backward(np.ones_like(values), indices, array.shape))
    assert launches[-1] == ("backward", torch.uint8)


def test_out_and_channel_axis(device, launches, array):
    expected = reference.max_pool2d(array, **WINDOW, channel_axis=-1)
    out = torch.zeros(*expected.shape, 2, device=device)
    maxpool.max_pool2d(to_tensor(array).to(device), **WINDOW, channel_axis=-1, out=out[..., 0])
    assert_same_bits(out, np.stack([expected, np.zeros_like(expected)], -1))
    assert launches == [("forward", None)]


@pytest.mark.parametrize("return_indices", [False, True])
def test_a_freed_storage_is_refused_before_any_launch(device, launches, return_indices):
    input = torch.zeros(4, 4, device=device)
    input.untyped_storage().resize_(0)
    with pytest.raises(maxpool.PoolingError, match="has been freed"):
        maxpool.max_pool2d(input, 2, return_indices=return_indices)
    assert not launches


def test_an_empty_batch(device):
    input = torch.empty(0, 3, 4, 4, device=device, requires_grad=True)
    result = maxpool.max_pool2d(input, 2)
    result.sum().backward()
    assert (result.shape, input.grad.shape) == ((0, 3, 2, 2), input.shape)


def test_a_compiled_graph_runs_the_kernels(device, launches, array):
    # Inductor only calls the operators, and on a CPU it would spend seconds on its C++ compiler.
    backend = "inductor" if device == "cuda" else "aot_eager"
    pool = torch.compile(lambda x: maxpool.max_pool2d(x, **WINDOW), backend=backend, fullgraph=True, dynamic=True)
    assert_trains(pool, array, device, **WINDOW)
    assert launches == [("forward", torch.uint8), ("backward", torch.uint8)]


def test_the_operator_refuses_a_window_that_the_kernels_lack(device, launches):
    with pytest.raises(maxpool.PoolingError, match="1-D and 2-D windows"):
        torch.ops.maxpool.pool(torch.ones(2, 2, 2, device=device), "same", [1] * 9, None, None, None, False)
    assert not launches


def test_other_poolings_go_to_torch(device, launches):
    input = torch.arange(288.0, device=device).reshape(2, 4, 6, 6).sin()
    functional = torch.nn.functional
    values, indices = functional.max_pool2d(input, 2, return_indices=True)
    assert_same_bits(maxpool.max_pool3d(input, 2), functional.max_pool3d(input, 2))
    assert_same_bits(maxpool.adaptive_max_pool2d(input, 3), functional.adaptive_max_pool2d(input, 3))
    assert_same_bits(maxpool.max_unpool2d(values, indices, 2), functional.max_unpool2d(values, indices, 2))
    assert launches == []


@pytest.mark.parametrize(
    ("switch", "dtype", "wanted"),
    [
        ("1", torch.float32, True),
        ("1", torch.float16, True),
        ("1", torch.bfloat16, True),
        ("1", torch.float64, False),
        ("1", torch.uint8, False),
        ("0", torch.float32, False),
        (None, torch.float32, False),
    ],
    ids=str,
)
def test_the_switch_and_the_types(device, monkeypatch, switch, dtype, wanted):
    if switch is None:
        monkeypatch.delenv("MAXPOOL_GPU")
    else:
        monkeypatch.setenv("MAXPOOL_GPU", switch)
    assert _gpu.wants(torch.empty(1, dtype=dtype, device=device)) == wanted


def test_the_switch_leaves_cpu_tensors_alone(monkeypatch):
    monkeypatch.setenv("MAXPOOL_GPU", "1")
    assert not _gpu.wants(torch.empty(1))


def test_a_missing_triton_names_the_extra(device, monkeypatch):
    for name in ("launch", "kernels"):
        monkeypatch.delitem(sys.modules, f"maxpool._gpu.{name}")
        monkeypatch.delattr(_gpu, name)
    monkeypatch.setitem(sys.modules, "triton", None)
    with pytest.raises(ImportError, match=r"MAXPOOL_GPU=1 needs triton.*\[gpu\]"):
        maxpool.max_pool2d(torch.zeros(2, 2, device=device), 2)


def test_the_interpreter_leaves_no_trace(device):
    from maxpool._gpu import kernels

    before = dict(vars(triton.language))
    maxpool.max_pool2d(torch.zeros(2, 2, device=device), 2)
    assert vars(triton.language) == before
    assert "TRITON_INTERPRET" not in os.environ
    assert isinstance(kernels.forward, triton.JITFunction)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_cuda_graph_captures_forward_and_backward(device, array):
    """Capture fails on a host synchronisation, and a launch on another stream would be missing from the replay."""
    input = torch.zeros(array.shape, device=device, requires_grad=True)

    def step():
        result = maxpool.max_pool2d(input, **WINDOW)
        return result.detach(), torch.autograd.grad(result, input, torch.ones_like(result))[0]

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        replayed = step()
    input.detach().copy_(to_tensor(array))
    graph.replay()
    values, indices = reference.max_pool2d(array, **WINDOW, return_indices=True)
    assert_same_bits(replayed, (values, reference.max_pool2d_backward(np.ones_like(values), indices, array.shape)))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="no second GPU")
def test_the_kernels_run_on_the_tensors_device(device, array):
    result, sums = assert_trains(lambda input: maxpool.max_pool2d(input, **WINDOW), array, "cuda:1", **WINDOW)
    assert (result.device.index, sums.device.index, torch.cuda.current_device()) == (1, 1, 0)
