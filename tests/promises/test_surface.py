"""Released programs keep working: what `surface.json` lists may be added to, but not changed.

At a release, once these tests pass, extend the list by writing it anew:

    python tests/promises/surface.py > tests/promises/surface.json
"""

import argparse
import json
from pathlib import Path

import pytest

from tests.promises.surface import breaks, describe, flags, signature

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())


def test_nothing_that_was_released_is_broken():
    assert breaks(RELEASED, describe()) == []


@pytest.mark.parametrize(
    "name",
    [
        "maxpool.max_pool2d",
        "maxpool.reference.output_shape",
        "maxpool.nn.MaxUnpool3d",
        "maxpool.nn.MinPool1d",
        "patch().taken",
        "compare().gain",
        "preview().save",
        "explain().save",
        "maxpool apply -k",
        "maxpool run -m",
    ],
)
def test_a_name_that_goes_is_caught(name):
    assert breaks(RELEASED, {key: entry for key, entry in RELEASED.items() if key != name}) == [f"{name} is gone"]


def test_a_base_that_goes_is_caught(monkeypatch):
    monkeypatch.setattr("maxpool.PoolingError", type("PoolingError", (ValueError,), {}))
    assert breaks(RELEASED, describe()) == ["maxpool.PoolingError: is no longer a RuntimeError"]


def test_an_attribute_and_a_method_are_not_alike():
    attribute, method = {"f": {}}, {"f": signature(lambda: 0)}
    assert breaks(attribute, method) == ["f: must now be called"]
    assert breaks(method, attribute) == ["f: cannot be called"]


@pytest.mark.parametrize(
    ("function", "faults"),
    [
        (lambda a, b=1, c=0, *, key=2: 0, []),
        (lambda a, b=1, *, new=0, key=2, **more: 0, []),
        (lambda a=0, b=1, key=2: 0, []),
        (lambda a, *, key=2: 0, ["b is gone"]),
        (lambda x, b=1, *, key=2: 0, ["a is gone", "x is new and required"]),
        (lambda a, c=0, b=1, *, key=2: 0, ["b has moved"]),
        (lambda a, *, b=1, key=2: 0, ["b is passed in another way"]),
        (lambda a, /, b=1, *, key=2: 0, ["a is passed in another way"]),
        (lambda a, b=True, *, key=2: 0, ["b has lost its default 1"]),
        (lambda a, b=1, *, key: 0, ["key has lost its default 2"]),
        (lambda a, b=1, *, key=2, new: 0, ["new is new and required"]),
    ],
)
def test_changes_to_a_signature(function, faults):
    released = {"f": signature(lambda a, b=1, *, key=2: 0)}
    assert breaks(released, {"f": signature(function)}) == [f"f: {fault}" for fault in faults]


def command(**changes):
    parser = argparse.ArgumentParser()
    for name, options in ({"lang": {"choices": ["en", "zh"], "default": "en"}, "size": {}} | changes).items():
        parser.add_argument(f"--{name}", **options)
    return flags("run", parser)


@pytest.mark.parametrize(
    ("changes", "faults"),
    [
        ({"new": {}, "lang": {"choices": ["en", "fr", "zh"], "default": "en"}}, []),
        ({"size": {"nargs": "?"}}, []),
        ({"size": {"nargs": "+"}}, []),
        ({"new": {"required": True}}, ["run --new is new and required"]),
        ({"size": {"required": True}}, ["run --size: is now required"]),
        ({"size": {"nargs": 2}}, ["run --size: takes another number of values"]),
        ({"size": {"default": 2}}, ["run --size: has lost its default None"]),
        ({"size": {"choices": [2]}}, ["run --size: has fewer choices"]),
        ({"lang": {"choices": ["en"], "default": "en"}}, ["run --lang: has fewer choices"]),
    ],
)
def test_changes_to_a_flag(changes, faults):
    assert breaks(command(), command(**changes)) == faults
