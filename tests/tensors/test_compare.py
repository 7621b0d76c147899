"""`maxpool.compare`. The clock is the tests' own."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import maxpool
from maxpool._torch import comparison

INPUT = torch.arange(96.0).sin().reshape(2, 3, 4, 4)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(comparison, "perf_counter", lambda: clock.now)
    return clock


@pytest.fixture
def costing(clock, runs):
    """Makes a function that takes so many seconds, by whether our kernels ran in it."""

    def wrap(function, stock=0.5, patched=0.5):
        def timed(*args, **kwargs):
            runs.clear()
            result = function(*args, **kwargs)
            clock.now += patched if runs else stock
            return result

        return timed

    return wrap


def test_a_gain_with_its_counts(costing):
    def model(x, *, function):
        return {"pooled": [function(x, 2)], "size": F.max_pool2d(x.to("meta"), 2).shape}

    result = maxpool.compare(costing(model, 1 / 8, 1 / 16), INPUT, function=F.max_pool2d)
    assert (result.gain, result.identical, result.taken, result.left) == (2, True, 1, {"device": 1})
    assert result.pooling_share > 0
    assert str(result).splitlines()[1:] == [
        "patched      62.5 ms",
        "gain         2.00x",
        "identical    yes, by bits",
        "calls taken  1",
        "calls left   1: device 1",
    ]


def test_the_share_counts_each_pooling_once_forward_and_backward():
    def event(name, microseconds, parent=None):
        return SimpleNamespace(name=name, cpu_time_total=microseconds, cpu_parent=parent)

    forward, node = event("aten::max_pool2d", 2e6), event("MaxPool2DWithIndicesBackward0", 5e6)
    inner = (
        event("aten::max_pool2d_with_indices", 1e6, forward),
        event("aten::max_pool2d_with_indices_backward", 4e6, node),
    )
    assert (
        comparison._pooling_seconds([forward, node, *inner, event("aten::max_unpool2d", 1e6), event("aten::max", 8e6)])
        == 7
    )


def test_a_gain_that_comes_and_goes_is_noise(clock):
    rng = np.random.default_rng(0)

    def noisy():
        clock.now += rng.uniform(0.02, 0.04)
        return F.max_pool2d(INPUT, 2)

    assert "within the noise: faster in" in str(maxpool.compare(noisy))


def test_a_few_turns_cannot_rule_out_noise(costing):
    assert "2.00x, perhaps within the noise: faster in 2 of only 2" in str(
        maxpool.compare(costing(F.max_pool2d, 0.6, 0.3), INPUT, 2)
    )


def test_a_function_that_never_pools(costing):
    result = maxpool.compare(costing(torch.relu), INPUT)
    assert (result.taken, result.pooling_share) == (0, 0)
    assert "within the noise: no call was taken" in str(result)


@pytest.mark.parametrize("seconds", [0.004, 0.7, 60])
def test_it_takes_three_seconds_beyond_the_first_calls(seconds, costing, clock):
    assert maxpool.compare(costing(F.max_pool2d, seconds, seconds / 2), INPUT, 2).gain == pytest.approx(2)
    assert clock.now <= 2.5 * seconds + 3


def test_each_call_starts_from_the_callers_random_state(costing):
    def draw():
        return F.dropout(F.max_pool2d(INPUT, 2)), np.random.random(3), random.random()

    drawn = []
    assert maxpool.compare(costing(lambda: drawn.append(draw()) or drawn[-1])).identical
    after = draw()
    assert all(torch.equal(each[0], after[0]) and (each[1] == after[1]).all() and each[2] == after[2] for each in drawn)


def test_other_bits_in_a_tensor_that_is_written_again_are_noticed(costing):
    peak = torch.zeros(1, 33, 33, dtype=torch.bfloat16).index_fill(1, torch.tensor(16), 1).requires_grad_()
    gradient = torch.empty_like(peak)

    def step():
        # Torch rounds this 16-bit sum at each addition, and we round it once.
        return gradient.copy_(torch.autograd.grad(F.max_pool2d(peak * peak.mT, 17, 1).sum(), peak)[0])

    result = maxpool.compare(costing(step))
    assert result.identical is False
    assert "identical    NO" in str(result)


@pytest.mark.parametrize("returns_loss", [False, True])
def test_a_step_that_changes_the_weights_cannot_be_compared_by_bits(returns_loss, costing):
    weight = torch.ones(1, requires_grad=True)

    def step():
        loss = F.max_pool2d(INPUT * weight, 2).sum()
        weight.data -= 0.01 * torch.autograd.grad(loss, weight)[0]
        return loss.item() if returns_loss else None

    result = maxpool.compare(costing(step))
    assert (result.identical, result.taken) == (None, 1)
    assert "cannot tell" in str(result)


def test_a_patch_in_force_rests_and_comes_back_even_after_an_error(costing):
    with maxpool.patch() as outer:
        assert maxpool.compare(costing(F.max_pool2d, 0.5, 0.25), INPUT, 2).gain == 2
        with pytest.raises(RuntimeError, match="Output size is too small"):
            maxpool.compare(F.max_pool2d, INPUT, 5)
        F.max_pool2d(INPUT, 2)
    assert (outer.taken, outer.left) == (1, {})


def test_misuse_is_named():
    with pytest.raises(TypeError, match=r"compare\(model, batch\)"):
        maxpool.compare(F.max_pool2d(INPUT, 2))
    with torch.profiler.profile(acc_events=True), pytest.raises(maxpool.PoolingError, match="profiler"):
        maxpool.compare(F.max_pool2d, INPUT, 2)
