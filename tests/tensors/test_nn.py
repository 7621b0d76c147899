"""The modules as objects."""

import abc
import copy
import pickle
import sys

import pytest
import torch

import maxpool
from tests.support import run_python
from tests.tensors.helpers import assert_same, awkward_tensor


@pytest.mark.parametrize("name", [name for name in maxpool.nn.__all__ if "Max" in name])
def test_each_module_is_torchs_with_our_kernel(name, rng, runs):
    arguments = (2, True) if "Adaptive" in name else (3, 2, 1)
    ours, theirs = getattr(maxpool.nn, name)(*arguments), getattr(torch.nn, name)(*arguments)
    assert isinstance(ours, type(theirs))
    assert (repr(ours), vars(ours)) == (repr(theirs), vars(theirs))

    rank = int(name[-2])
    inputs = [awkward_tensor((2, 3, *(5,) * rank), "float32", rng)]
    if "Unpool" in name:
        inputs = getattr(torch.nn, f"MaxPool{rank}d")(*arguments, return_indices=True)(*inputs)
    for module in (ours, copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        assert_same(module(*inputs), theirs(*inputs))
    assert len(runs) == 3


@pytest.mark.parametrize("name", maxpool.nn.__all__)
def test_a_table_of_types_finds_each_module_under_torchs_namesake(name):
    table = {getattr(torch.nn, each): each for each in maxpool.nn.__all__ if "Max" in each}
    ours = getattr(maxpool.nn, name)
    assert table.get(type(ours(2))) == (name if "Max" in name else None)
    assert [each for kind, each in table.items() if kind == ours or not kind != ours] == [name] * ("Max" in name)  # noqa: SIM202


def test_subclasses_and_instances_stay_apart():
    class MaxPool2d(maxpool.nn.MaxPool2d, abc.ABC):
        pass

    assert MaxPool2d not in {torch.nn.MaxPool2d, maxpool.nn.MaxPool2d}
    assert isinstance(MaxPool2d(2), maxpool.nn.MaxPool2d)
    assert issubclass(maxpool.nn.MaxPool2d, maxpool.nn.MaxPool2d)
    assert not isinstance(torch.nn.MaxPool2d(2), maxpool.nn.MaxPool2d)


def test_a_model_with_both_kinds_loads_with_weights_only(tmp_path):
    torch.save([torch.nn.MaxPool2d(2), maxpool.nn.MaxPool2d(2)], tmp_path / "both.pt")
    with torch.serialization.safe_globals([torch.nn.MaxPool2d, (maxpool.nn.MaxPool2d, "maxpool.nn.MaxPool2d")]):
        theirs, ours = torch.load(tmp_path / "both.pt")
    assert type(theirs) is torch.nn.MaxPool2d
    assert type(ours) is maxpool.nn.MaxPool2d


def test_a_pickle_names_only_the_public_class():
    pickled = pickle.dumps(maxpool.nn.MaxPool2d(2), protocol=0)
    assert b"cmaxpool.nn\nMaxPool2d\n" in pickled
    assert b"maxpool._" not in pickled


def test_torchs_functions_are_not_passed_off_as_ours():
    with pytest.raises(ImportError):
        from maxpool.nn import functional  # noqa: F401


def test_the_fifth_argument_is_return_indices():
    values, indices = maxpool.nn.MaxPool2d((1, 2), None, 0, 1, True)(torch.tensor([[1.0, 2.0, 3.0]]))
    assert (values.tolist(), indices.tolist()) == ([[2]], [[1]])


@pytest.mark.parametrize("padding", ["valid", "same"])
def test_unpooling_takes_padding_by_name(padding, rng):
    input = awkward_tensor((2, 5, 5), "float32", rng)
    pooled = maxpool.nn.MaxPool2d(2, padding=padding, return_indices=True)(input)
    expected = maxpool.max_unpool2d(*pooled, 2, output_size=input.shape)
    assert_same(maxpool.nn.MaxUnpool2d(2, padding=padding)(*pooled, input.shape), expected)


def test_attributes_may_change_between_calls():
    module, input = maxpool.nn.MaxPool2d(2), torch.ones(5, 5)
    assert module(input).shape == (2, 2)
    module.ceil_mode = True
    assert module(input).shape == (3, 3)


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux alone")
@pytest.mark.filterwarnings("ignore:This DataLoader", "ignore:.*multi-threaded")
def test_data_loader_workers_after_threaded_work(rng):
    module, images = maxpool.nn.MaxPool2d(2), awkward_tensor((2, 16, 256, 256), "float32", rng)
    expected = module(images)
    loader = torch.utils.data.DataLoader(
        images, batch_size=None, collate_fn=module, num_workers=1, multiprocessing_context="fork", timeout=60
    )
    assert_same(torch.stack(list(loader)), expected)


def test_without_torch_the_error_says_how_to_get_it():
    run_python("""
        import sys
        sys.modules["torch"] = None
        from maxpool import *
        import maxpool

        assert max_pool2d([[1, 2]], (1, 2)).tolist() == [[2]]
        for use in (lambda: maxpool.nn, patch):
            try:
                use()
            except ImportError as error:
                assert "pip install torch" in str(error), error
            else:
                raise AssertionError(use)
    """)
