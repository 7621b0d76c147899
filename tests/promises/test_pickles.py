"""Pickled modules keep loading. The files in `pickles/` were written by a release, and are never written again.

At a release that has a new module or argument, add an entry to `pickled.py`, and run that file.
"""

import pickle
import re

import numpy as np
import pytest
import torch

from maxpool import nn, reference
from tests.promises.pickled import FOLDER, MODULES
from tests.support import assert_same_bits, awkward, to_array, to_tensor


def load(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def reference_for(name):
    """The reference function for a file's module, and an input for it."""
    function, rank = re.match(r"\w+?(\d)d", name).group(0, 1)
    shape = (2, 3, *(5, 6, 9)[-int(rank) :])
    return getattr(reference, function), awkward(shape, np.dtype("float32"), np.random.default_rng(0))


def test_every_released_class_has_a_pickle():
    released = re.findall(r'"maxpool\.nn\.(\w+)"', FOLDER.with_name("surface.json").read_text())
    assert {kind for kind, _ in MODULES.values()} == set(released)


@pytest.mark.parametrize("name", MODULES)
def test_the_class_and_its_attributes(name):
    module, (kind, attributes) = load(name), MODULES[name]
    assert type(module) is getattr(nn, kind)
    assert isinstance(module, getattr(torch.nn, kind, torch.nn.Module))
    assert {key: getattr(module, key) for key in attributes} == attributes
    assert repr(module) == repr(getattr(nn, kind)(**attributes))


@pytest.mark.parametrize("name", [name for name in MODULES if "unpool" not in name])
def test_pooling(name):
    (function, array), (_, arguments) = reference_for(name), MODULES[name]
    actual, expected = load(name)(to_tensor(array)), function(array, **arguments)
    for tensor, wanted in zip(actual, expected, strict=True) if arguments["return_indices"] else [(actual, expected)]:
        assert_same_bits(to_array(tensor), wanted)


@pytest.mark.parametrize("name", [name for name in MODULES if "unpool" in name])
def test_unpooling(name):
    (function, array), (_, arguments) = reference_for(name), MODULES[name]
    pool, _ = reference_for(name.replace("unpool", "pool"))
    values, indices = pool(array, **arguments, return_indices=True)
    actual = load(name)(to_tensor(values), to_tensor(indices), array.shape)
    assert_same_bits(to_array(actual), function(values, indices, **arguments, output_size=array.shape))


def test_a_whole_model():
    model = torch.load(FOLDER / "model.pt", weights_only=False)
    assert [type(layer) for layer in model[1:3]] == [nn.MaxPool2d, nn.AdaptiveMaxPool2d]
    array = np.random.default_rng(0).standard_normal((2, 1, 9, 8), np.float32)
    expected = reference.adaptive_max_pool2d(reference.max_pool2d(2 * array, 3, 2, "same"), 3)
    assert_same_bits(to_array(model(to_tensor(array)).detach()), expected.reshape(2, 9))
