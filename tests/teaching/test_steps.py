import math

import numpy as np
import pytest

import maxpool
from tests.support import BFLOAT16, DTYPES, TUTORIAL, assert_same_bits, awkward, random_plane, random_window


@pytest.mark.parametrize(("ceil_mode", "kept"), [(True, [True] * 4), (False, [True, False, False, False])])
def test_the_tutorial(ceil_mode, kept):
    steps = maxpool.explain(TUTORIAL, 3, ceil_mode=ceil_mode).steps
    assert [step.value for step in steps] == [2, 3, 5, 1]
    assert [step.kept for step in steps] == kept
    assert [step.output for step in steps] == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert [step.winner for step in steps] == [(0, 1), (0, 3), (3, 0), (3, 3)]
    assert [step.index for step in steps] == [1, 3, 15, 18]
    assert steps[3].cells == ((3, 3), (3, 4), (4, 3), (4, 4))
    assert steps[2].values == (5, 2, 3, 2, 1, 0)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_steps_are_what_max_pool2d_computes(dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    for _ in range(6):
        window = random_window(rng, 2, largest=3)
        plane = awkward(random_plane(rng, window, slack=6), dtype, rng)
        steps = maxpool.explain(plane, **window).steps
        kept = [step for step in steps if step.kept]
        for listed, ceil_mode in ((kept, window["ceil_mode"]), (steps, True)):
            values, indices = maxpool.max_pool2d(plane, **window | {"ceil_mode": ceil_mode}, return_indices=True)
            assert [step.output for step in listed] == list(np.ndindex(values.shape))
            assert [step.index for step in listed] == indices.ravel().tolist()
            # A Python float need not keep a NaN's bits. The index tells which NaN won.
            with np.errstate(invalid="ignore"):
                assert_same_bits(np.array([step.value for step in listed], dtype), values.ravel(), any_nan=True)


def test_cells_are_those_that_reach_the_output():
    rng = np.random.default_rng(0)
    for _ in range(10):
        window = random_window(rng, 2, largest=3)
        height, width = random_plane(rng, window, slack=3)
        one_cell_each = np.eye(height * width, dtype=bool).reshape(-1, height, width)
        reaches = maxpool.reference.max_pool2d(one_cell_each, **window)
        for step in maxpool.explain(np.zeros((height, width)), **window).steps:
            if step.kept:
                assert list(step.cells) == [divmod(n, width) for n in np.flatnonzero(reaches[:, *step.output])]


@pytest.mark.parametrize(
    ("dtype", "lowest"), [("float32", -math.inf), (BFLOAT16, -math.inf), ("int8", -128), ("uint8", 0), (bool, False)]
)
def test_a_window_with_no_cell(dtype, lowest):
    (step,) = maxpool.explain(np.ones((1, 1), dtype), 2, 1, 1, 2).steps
    assert (step.cells, step.winner, step.index, step.value) == ((), None, -1, lowest)


def test_a_large_integer_stays_exact():
    assert maxpool.explain([[2**63 - 2, 2**63 - 1]], (1, 2)).steps[0].value == 2**63 - 1


def test_any_non_zero_byte_is_true():
    (step,) = maxpool.explain(np.array([[0, 1, 255]], "uint8").view(bool), (1, 3)).steps
    assert (step.value, step.index) == (True, 1)


def test_later_changes_to_the_input_do_not_show():
    plane = np.array(TUTORIAL)
    explanation = maxpool.explain(plane, 3)
    plane[:] = 9
    assert explanation._repr_html_() == maxpool.explain(TUTORIAL, 3)._repr_html_()
