"""Eager calls on tensors against torch and the reference: bits, strides and refusals."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import maxpool
from maxpool import PoolingError, reference
from maxpool._core.geometry import dense_strides
from maxpool._torch import internals, layout, memory
from tests.support import DTYPES, FLOATS, TUTORIAL, assert_same_bits, random_plane, random_window, run_python, to_array
from tests.tensors.helpers import assert_same, awkward_tensor, gradient_like, with_gradient


def test_tutorial_program(runs):
    class Network(torch.nn.Module):
        def __init__(self, ceil_mode):
            super().__init__()
            self.maxpool1 = maxpool.nn.MaxPool2d(kernel_size=3, ceil_mode=ceil_mode)

        def forward(self, input):
            return self.maxpool1(input)

    input = torch.reshape(torch.tensor(TUTORIAL, dtype=torch.float32), (-1, 1, 5, 5))
    assert Network(True)(input).tolist() == [[[[2.0, 3.0], [5.0, 1.0]]]]
    assert Network(False)(input).tolist() == [[[[2.0]]]]
    assert len(runs) == 2


@pytest.mark.parametrize(("rank", "last"), [(1, False), (2, False), (2, True), (3, False)])
def test_values_indices_and_strides_are_torchs(rank, last, rng, runs):
    ours, theirs = getattr(maxpool, f"max_pool{rank}d"), getattr(F, f"max_pool{rank}d")
    for _ in range(6):
        window = random_window(rng, rank, for_torch=True)
        input = awkward_tensor((2, 3, *random_plane(rng, window, empty_windows=False)), "float32", rng, last=last)
        assert_same(ours(input, **window), theirs(input, **window))
        assert_same(ours(input, **window, return_indices=True), theirs(input, **window, return_indices=True))
    assert len(runs) == 12


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_element_type_with_arguments_that_torch_lacks(dtype, rng):
    window = random_window(rng, 2)
    input = awkward_tensor((2, 1, 2, *random_plane(rng, window)), dtype, rng)
    expected = reference.max_pool2d(to_array(input), **window, return_indices=True)
    assert_same_bits(maxpool.max_pool2d(input, **window, return_indices=True), expected, any_nan=dtype in FLOATS[:2])


def test_layout_follows_torch_for_every_order_of_axes_and_ambiguous_size():
    for shape in itertools.product((1, 2), repeat=4):
        for order in itertools.permutations(range(4)):
            whole = torch.zeros([2 * shape[dim] for dim in order]).permute(np.argsort(order).tolist())
            crop = whole[: shape[0], : shape[1], : shape[2], : shape[3]]
            for input in (crop, crop.clone(), crop[:, :1].expand(shape)):
                order = layout.axis_order(shape, input.stride(), 2)
                assert dense_strides(shape, order) == F.max_pool2d(input, 1).stride()


def test_layout_of_the_other_ranks(rng):
    volume = awkward_tensor((2, 3, 4, 4, 4), "float32", rng, last=True)
    assert maxpool.max_pool3d(volume, 2).stride() == (24, 1, 12, 6, 3)
    assert maxpool.adaptive_max_pool3d(volume, 2).stride() == (24, 1, 12, 6, 3)
    assert maxpool.max_pool2d(volume, 2).is_contiguous()
    assert maxpool.max_pool1d(volume[:, :, 0, 0], 2).is_contiguous()


def test_channel_axis_pools_a_photo_in_place(rng):
    photo = awkward_tensor((9, 8, 3), "uint8", rng)
    pooled = maxpool.max_pool2d(photo, 2, channel_axis=-1)
    assert_same(pooled, F.max_pool2d(photo.permute(2, 0, 1), 2).permute(1, 2, 0).contiguous())


@pytest.mark.parametrize(("rank", "size"), [(1, 3), (2, (3, None)), (2, 1), (3, (2, 3, 5))])
def test_adaptive_pooling_with_gradients(rank, size, rng, runs):
    input = awkward_tensor((2, 3, *(5, 7, 8)[-rank:]), "float32", rng)
    ours, theirs = getattr(maxpool, f"adaptive_max_pool{rank}d"), getattr(F, f"adaptive_max_pool{rank}d")
    for indices in (False, True):
        expected = with_gradient(lambda x, indices=indices: theirs(x, size, return_indices=indices), input)
        assert_same(with_gradient(lambda x, indices=indices: ours(x, size, indices), input), expected)
    assert len(runs) == 4


@pytest.mark.parametrize(("rank", "last"), [(1, False), (2, False), (2, True), (3, False)])
def test_unpooling_with_gradients(rank, last, rng, runs):
    input = awkward_tensor((2, 3, *(7,) * rank), "float32", rng, last=last)
    values, indices = getattr(F, f"max_pool{rank}d")(input, 3, 2, return_indices=True)
    ours, theirs = getattr(maxpool, f"max_unpool{rank}d"), getattr(F, f"max_unpool{rank}d")
    expected = with_gradient(lambda x: theirs(x, indices, 3, 2, output_size=input.shape), values)
    assert_same(with_gradient(lambda x: ours(x, indices, 3, 2, output_size=input.shape), values), expected)
    assert len(runs) == 1


def test_unpooling_skips_minus_one_and_gives_duplicates_their_gradient():
    values, indices = torch.tensor([[1.0, 2.0, 3.0]]), torch.tensor([[1, -1, 1]])
    gradient = torch.tensor([[10.0, 20.0, 30.0]])
    result, back = with_gradient(lambda x: maxpool.max_unpool1d(x, indices, 1), values, gradient)
    assert (result.tolist(), back.tolist()) == ([[0, 3, 0]], [[20, 0, 20]])


@pytest.mark.parametrize("last", [False, True])
def test_backward_function_gives_autograds_gradient(last, rng):
    input = awkward_tensor((2, 3, 9, 9), "float32", rng, last=last)
    gradient = gradient_like(F.max_pool2d(input, 3, 2), rng)
    _, indices, expected = with_gradient(lambda x: F.max_pool2d(x, 3, 2, return_indices=True), input, gradient)
    assert_same(maxpool.max_pool2d_backward(gradient, indices, input.shape), expected)
    assert_same_bits(maxpool.max_pool2d_backward(gradient, indices.int(), input.shape), expected)


@pytest.mark.parametrize(
    ("indices", "error", "message"),
    [
        (torch.tensor([[0, 4]]), PoolingError, r"index 4 at indices\[0, 1\]"),
        (torch.tensor([[-2, 0]]), PoolingError, "index -2"),
        (torch.tensor([[0, 2**64 - 1]], dtype=torch.uint64), PoolingError, "index 18446744073709551615"),
        (torch.tensor([[0.0, 1.0]]), TypeError, "not integers"),
        ([[0, 1]], TypeError, "torch.as_tensor"),
        (torch.tensor([[0, 1]], device="meta"), PoolingError, "one device"),
    ],
)
def test_bad_indices_are_refused(indices, error, message):
    with pytest.raises(error, match=message):
        maxpool.max_unpool1d(torch.ones(1, 2), indices, 2)


@pytest.mark.parametrize("dtype", [torch.complex64, torch.float8_e4m3fn])
def test_other_element_types_are_refused(dtype):
    with pytest.raises(TypeError, match=f"input holds {dtype}"):
        maxpool.max_pool2d(torch.zeros(4, 4, dtype=dtype), 2)


@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_sparse_and_nested_tensors_are_refused():
    with pytest.raises(TypeError, match=r"input.to_dense\(\)"):
        maxpool.max_pool2d(torch.ones(2, 2).to_sparse(), 2)
    with pytest.raises(TypeError, match=r"input.unbind\(\)"):
        maxpool.max_pool2d(torch.nested.nested_tensor([torch.ones(2, 2)]), 2)


@pytest.mark.filterwarnings("ignore:.*MaskedTensor")
def test_a_masked_tensor_is_refused_with_advice_that_works():
    masked = torch.masked.masked_tensor(torch.tensor([[9.0, 1.0, 2.0, 3.0]]), torch.tensor([[False, True, True, True]]))
    for call in (maxpool.nn.MaxPool1d(2), lambda x: maxpool.max_unpool1d(x, torch.zeros(1, 4).long(), 1)):
        with pytest.raises(TypeError, match=r"input.to_tensor\(fill\), with nodata=fill"):
            call(masked)
    assert maxpool.max_pool1d(masked.to_tensor(np.nan), 2, nodata=np.nan).tolist() == [[1, 3]]


def test_a_result_that_no_tensor_can_hold_is_refused():
    with pytest.raises(PoolingError, match="more than a tensor can hold"):
        maxpool.adaptive_max_pool3d(torch.ones(1, 1, 1), 2**31 - 1)


@pytest.mark.parametrize("kept_bytes", [0, 100, 4096 * 4 - 1])
@pytest.mark.parametrize(
    "call",
    [
        lambda freed: maxpool.max_pool2d(freed, 2),
        lambda freed: maxpool.max_pool2d(freed.requires_grad_(), 2, return_indices=True),
        lambda freed: maxpool.max_pool2d(torch.zeros(1, 63, 64), 1, out=freed),
        lambda freed: maxpool.max_unpool2d(freed, torch.zeros(1, 63, 64).long(), 1),
        lambda freed: maxpool.max_pool2d(torch.zeros(1, 63, 64, requires_grad=True), 1).backward(freed),
        lambda freed: _under_patch(F.max_pool2d, freed, 2),
        lambda freed: torch.ops.maxpool.pool(freed, "floor", [2, 2, 1, 0, 0], None, None, None, False),
    ],
)
def test_a_freed_storage_is_refused(call, kept_bytes):
    import maxpool._torch.operators  # noqa: F401

    view = torch.zeros(4096)[64:].view(1, 63, 64)
    view.untyped_storage().resize_(kept_bytes)
    with pytest.raises(PoolingError, match="freed"):
        call(view)


def _under_patch(function, *arguments):
    with maxpool.patch():
        return function(*arguments)


@pytest.mark.parametrize("lookalike", [True, 1.0, (True, 1), (1, 1.0), [1, True], np.True_, b"\x01"])
def test_remembered_arguments_do_not_let_their_lookalikes_in(lookalike):
    input = torch.zeros(4, 4)
    for kernel in (1, (1, 1), [1, 1], np.uint8(1)):
        maxpool.max_pool2d(input, kernel)
    with pytest.raises(TypeError, match="kernel_size"):
        maxpool.max_pool2d(input, lookalike)


@pytest.mark.parametrize("shape", [(0, 3, 4, 4), (2, 0, 4, 4)])
def test_empty_batches(shape):
    values, gradient = with_gradient(lambda x: maxpool.max_pool2d(x, 2), torch.zeros(shape))
    assert (values.shape, gradient.shape) == ((*shape[:2], 2, 2), shape)


def test_out_takes_the_values_and_gets_a_new_version(rng, runs):
    input, whole = awkward_tensor((2, 3, 6, 6), "float32", rng), torch.zeros(2, 3, 3, 6)
    out = whole[..., ::2]
    assert maxpool.max_pool2d(input, 2, out=out) is out
    assert_same_bits(out, F.max_pool2d(input, 2))
    assert (out._version, len(runs)) == (1, 1)
    assert not whole[..., 1::2].any()


def test_out_may_lie_between_the_inputs_cells():
    both = torch.arange(8.0).reshape(2, 4)
    maxpool.max_pool2d(both[:, ::2], 1, out=both[:, 1::2])
    assert both.tolist() == [[0, 0, 2, 2], [4, 4, 6, 6]]


def _made_in_inference_mode(_):
    with torch.inference_mode():
        return torch.zeros(2, 2)


@pytest.mark.parametrize(
    ("make_out", "error", "message"),
    [
        (lambda input: np.zeros((2, 2), np.float32), TypeError, "out must be a tensor"),
        (lambda input: torch.zeros(2, 2).double(), TypeError, "float64"),
        (lambda input: torch.zeros(2, 3), PoolingError, r"\(2, 3\)"),
        (lambda input: torch.zeros(2, 2, device="meta"), PoolingError, "one device"),
        (lambda input: torch.zeros(2, 2, requires_grad=True), PoolingError, "requires grad"),
        (lambda input: input[:2, :2], PoolingError, "overlap"),
        (lambda input: torch.zeros(2).expand(2, 2), PoolingError, "overlap"),
        (lambda input: torch.zeros(3).as_strided((2, 2), (1, 1)), PoolingError, "overlap"),
        (_made_in_inference_mode, PoolingError, "inference mode"),
    ],
)
def test_bad_out_is_refused(make_out, error, message):
    input = torch.zeros(4, 4)
    with pytest.raises(error, match=message):
        maxpool.max_pool2d(input, 2, out=make_out(input))


def test_out_goes_with_a_parameter_only_under_no_grad():
    input = torch.nn.Parameter(torch.ones(4, 4))
    with pytest.raises(PoolingError, match="requires grad"):
        maxpool.max_pool2d(input, 2, out=torch.zeros(2, 2))
    with torch.no_grad():
        assert maxpool.max_pool2d(input, 2, out=torch.zeros(2, 2)).all()


def test_large_results_and_gradients_ask_for_huge_pages(monkeypatch):
    asked = []
    monkeypatch.setattr(memory, "_ask_for_huge_pages", lambda start, stop: asked.append(stop - start))
    with_gradient(lambda x: maxpool.max_pool2d(x, 2), torch.zeros(4, 4))
    with_gradient(lambda x: maxpool.max_pool2d(x, 2), torch.zeros(2048, 2048), torch.ones(1024, 1024))
    assert asked == [4 << 20, 16 << 20]


@pytest.mark.skipif(torch.__version__ < "2.10", reason="torch lends its pool from 2.10 on")
def test_results_are_the_same_on_torchs_pool(rng):
    assert internals.parallel_for_address()
    input, threads = awkward_tensor((4, 8, 200, 200), "float32", rng), torch.get_num_threads()
    expected = with_gradient(lambda x: F.max_pool2d(x, 3, 2), input)
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            assert_same(with_gradient(lambda x: maxpool.max_pool2d(x, 3, 2), input), expected)
    finally:
        torch.set_num_threads(threads)


def test_a_torch_without_a_probe_gets_one_warning_and_torchs_kernels():
    run_python("""
        import warnings, torch, maxpool
        del torch._C._len_torch_dispatch_stack
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            results = [maxpool.max_pool2d(torch.ones(1, 2, 2, requires_grad=True), 2) for _ in range(2)]
        assert len(caught) == 1 and "leaves tensors to torch" in str(caught[0].message), caught
        assert results[1].grad_fn.name() == "MaxPool2DWithIndicesBackward0"
    """)


def test_a_torch_without_the_other_private_names_still_gets_our_kernels():
    run_python("""
        import warnings, torch
        del torch._jit_internal.BroadcastingList2, torch.nn.modules.utils._pair
        del torch.overrides._get_current_function_mode_stack, torch._C._dynamo.guards._empty_strided_cpu
        del torch._C._dynamo.eval_frame.set_code_exec_strategy
        warnings.simplefilter("error")
        import maxpool

        input = torch.ones(1, 2, 2, requires_grad=True)
        with maxpool.patch():
            results = maxpool.nn.MaxPool2d(2)(input), torch.max_pool2d(input, 2)
        assert [result.grad_fn.name() for result in results] == ["MaxPoolBackward"] * 2
    """)
