"""`maxpool.compare`. The clock is the tests' own."""

import itertools
import os
import queue
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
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
def ticking(monkeypatch):
    """A clock that moves by itself, for functions that know nothing of it. It allows a few turns."""
    monkeypatch.setattr(comparison, "perf_counter", itertools.count(step=0.1).__next__)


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
        return {"pooled": [function(x, 2)], "size": F.max_pool2d(torch._neg_view(x), 2).shape}

    result = maxpool.compare(costing(model, 1 / 8, 1 / 16), INPUT, function=F.max_pool2d)
    assert (result.gain, result.identical, result.taken, result.left) == (2, True, 1, {"tensor kind": 1})
    assert result.pooling_share > 0
    assert str(result).splitlines()[1:] == [
        "patched      62.5 ms",
        "gain         2.00x",
        "identical    yes, by bits",
        "calls taken  1",
        "calls left   1: tensor kind 1",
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


def test_generators_are_rewound_for_the_calls_that_are_compared_and_on_return(costing):
    def draw():
        return F.dropout(F.max_pool2d(INPUT, 2)).tolist(), torch.rand(1).item(), np.random.random(), random.random()

    drawn = []
    assert maxpool.compare(costing(lambda: drawn.append(draw()) or drawn[-1])).identical
    assert drawn[:3] == [draw()] * 3
    for place in (1, 2, 3):
        assert len({each[place] for each in drawn[2:]}) == len(drawn) - 2 > 1


@pytest.mark.parametrize("draw", [random.random, np.random.random, lambda: torch.rand(1, dtype=torch.float64).item()])
def test_another_thread_gets_fresh_numbers(draw, costing):
    drawn, stop = [], threading.Event()

    def keep_drawing():
        while not stop.wait(0.001):
            drawn.append(draw())

    def waits_for_a_draw():
        count = len(drawn)
        while len(drawn) < count + 2:
            time.sleep(0.001)
        return F.max_pool2d(INPUT, 2)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_drawing)
        try:
            assert maxpool.compare(costing(waits_for_a_draw)).identical
            waits_for_a_draw()
        finally:
            stop.set()
    assert len(set(drawn)) == len(drawn)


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
def test_a_step_on_bare_tensors_is_compared_by_what_it_returns(returns_loss, costing):
    weight = torch.ones(1, requires_grad=True)

    def step():
        loss = F.max_pool2d(INPUT * weight, 2).sum()
        weight.data -= 0.01 * torch.autograd.grad(loss, weight)[0]
        return loss.item() if returns_loss else None

    result = maxpool.compare(costing(step))
    assert (result.identical, result.taken, weight.item()) == (returns_loss or None, 1, 1)
    assert ("cannot tell" in str(result)) != returns_loss


def test_a_result_that_changes_by_itself_cannot_be_compared(costing):
    calls = itertools.count()
    assert maxpool.compare(costing(lambda: F.max_pool2d(INPUT + next(calls), 2))).identical is None


class Network(torch.nn.Sequential):
    def __init__(self, norm=None):
        layers = torch.nn.Conv2d(3, 4, 1), norm or torch.nn.BatchNorm2d(4), torch.nn.MaxPool2d(2), torch.nn.Dropout()
        super().__init__(*layers)
        self.register_buffer("seen", torch.zeros(()))
        self.calls = 0

    def forward(self, input):
        self.seen, self.calls = self.seen + 1, self.calls + 1
        return super().forward(input)


class Trainer:
    def __init__(self, optimiser=torch.optim.Adam, set_to_none=True):
        self.model, self.set_to_none = Network(), set_to_none
        self.optimiser = optimiser(self.model.parameters(), lr=0.1)
        self.scheduler = torch.optim.lr_scheduler.MultiStepLR(self.optimiser, [2, 3])

    def loss(self):
        self.optimiser.zero_grad(self.set_to_none)
        loss = self.model(INPUT).square().mean()
        loss.backward()
        return loss.detach()

    def step(self):
        loss = self.optimiser.step(self.loss)
        self.scheduler.step()
        return loss, list(self.model.parameters())


def state_of(model, *others):
    """Values, and the very tensors and memory that hold them."""
    tensors = [*model.parameters(), *model.buffers(), *(p.grad for p in model.parameters() if p.grad is not None)]
    values = [(id(each), each.data_ptr(), each.tolist()) for each in tensors]
    return tensors, values, repr([each.state_dict() for each in others]), torch.get_rng_state().tolist(), {**os.environ}


def assert_no_trace(call, model, *others):
    before = state_of(model, *others)
    result = call()
    assert state_of(model, *others)[1:] == before[1:]
    return result


@pytest.mark.usefixtures("ticking")
@pytest.mark.parametrize(("trains", "mode"), [(True, "train, recording gradients"), (False, "eval, without gradients")])
@pytest.mark.parametrize("way", [lambda model: model, lambda model: model.forward], ids=["module", "method"])
def test_a_model_is_left_as_it_was_and_timed_in_its_mode(trains, mode, way):
    model, recorded = Network().train(trains), set()
    model[0].register_forward_hook(lambda _, __, output: recorded.add(output.requires_grad))
    result = assert_no_trace(lambda: maxpool.compare(way(model), INPUT), model)
    assert (result.identical, result.taken, model.calls, recorded) == (True, 1, 0, {trains})
    assert str(result).splitlines()[0] == f"mode         {mode}"
    assert "not stock" not in str(result)


@pytest.mark.usefixtures("ticking")
def test_a_function_keeps_its_gradients_and_the_table_says_so():
    model = Network().eval()
    result = assert_no_trace(lambda: maxpool.compare(lambda: model(INPUT).sum().backward()), model)
    assert "eval, recording gradients" in str(result)


@pytest.mark.usefixtures("ticking")
@pytest.mark.parametrize("steps_before", [0, 1])
@pytest.mark.parametrize("options", [{}, {"set_to_none": False}, {"optimiser": torch.optim.LBFGS}], ids=str)
def test_training_goes_on_as_if_nothing_had_been_compared(options, steps_before):
    def run(compares):
        torch.manual_seed(0)
        trainer = Trainer(**options)
        trainer.optimiser.param_groups[0]["max_iter"] = 2
        for _ in range(steps_before):
            trainer.step()
        if compares:
            parts = trainer.model, trainer.optimiser, trainer.scheduler
            assert assert_no_trace(lambda: maxpool.compare(trainer.step), *parts).identical
        return [trainer.step()[0].item() for _ in range(4)]

    assert run(compares=True) == run(compares=False)


@pytest.mark.usefixtures("ticking")
@pytest.mark.parametrize("fails_at", [0, 1, 2, 5])
@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_a_function_that_raises_half_way(fails_at, error, runs):
    trainer, calls = Trainer(), itertools.count()

    def step():
        trainer.step()
        if next(calls) == fails_at:
            raise error

    def compare():
        with pytest.raises(error):
            maxpool.compare(step)

    assert_no_trace(compare, trainer.model, trainer.optimiser, trainer.scheduler)
    runs.clear()
    F.max_pool2d(INPUT, 2)
    assert not runs


@pytest.mark.usefixtures("ticking")
@pytest.mark.parametrize("compiles", [False, True])
def test_what_no_reference_leads_to_is_saved_as_it_runs(compiles):
    class Hidden:
        model = torch.nn.Sequential(torch.nn.BatchNorm2d(3), torch.nn.MaxPool2d(2))
        optimiser = torch.optim.SGD(model.parameters(), 0.1, 0.9)
        forward = staticmethod(torch.compile(model, backend="aot_eager") if compiles else model)

    def step():
        Hidden.forward(INPUT).sum().backward()
        Hidden.optimiser.step()

    result = assert_no_trace(lambda: maxpool.compare(step), Hidden.model, Hidden.optimiser)
    assert ("cannot see the pooling inside compiled code" in str(result)) == compiles
    assert ("% of it pooling" in str(result)) != compiles


@pytest.mark.usefixtures("ticking")
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_scripted_model_and_an_input_that_is_overwritten():
    model = torch.jit.script(torch.nn.Sequential(torch.nn.ELU(inplace=True), torch.nn.BatchNorm2d(3)))
    input = INPUT.clone()
    assert assert_no_trace(lambda: maxpool.compare(model, input), model).identical
    assert torch.equal(input, INPUT)


@pytest.mark.usefixtures("ticking")
def test_tensors_in_a_batch_are_put_back_and_those_that_did_not_change_are_not_written():
    batch = {"images": INPUT.clone(), "broadcast": torch.tensor(float("nan")).expand(2, 2)}
    assert maxpool.compare(lambda batch: F.max_pool2d(batch["images"].mul_(2), 2), batch).identical
    assert torch.equal(batch["images"], INPUT)


@pytest.mark.usefixtures("ticking")
def test_a_lazy_module_is_left_as_it_was_initialised():
    model = Network(torch.nn.LazyBatchNorm2d())
    assert maxpool.compare(model, INPUT).identical
    assert (model[1].num_batches_tracked, model[1].running_mean.tolist()) == (0, [0] * 4)
    assert not model[1]._forward_pre_hooks


@pytest.mark.usefixtures("ticking")
def test_sparse_gradients_are_put_back():
    table = torch.nn.Embedding(3, 4, sparse=True)

    def step():
        F.max_pool1d(table(torch.tensor([1])), 2).sum().backward()

    step()
    before = table.weight.grad.to_dense()
    maxpool.compare(step)
    assert torch.equal(table.weight.grad.to_dense(), before)


def test_a_model_that_another_thread_trains_is_not_put_back(costing):
    norm, asked, done = torch.nn.BatchNorm2d(3), queue.Queue(), queue.Queue()

    def serve():
        while asked.get():
            done.put(norm(INPUT))

    def call():
        asked.put(True)
        calls.append(done.get())

    calls, thread = [], threading.Thread(target=serve)
    thread.start()
    try:
        maxpool.compare(costing(call))
    finally:
        asked.put(False)
        thread.join()
    assert norm.num_batches_tracked == len(calls)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (maxpool.nn.MaxPool2d(2), "not stock    both turns run maxpool's kernels"),
        (maxpool.patch()(lambda x: F.max_pool2d(x, 2)), "not stock    both turns run maxpool's kernels"),
        (lambda x: F.max_pool2d(x.to("meta"), 2).shape, "takes only dense tensors on the CPU"),
        (torch.relu, "cannot see any of torch's pooling"),
    ],
)
def test_the_table_says_what_it_could_not_time(function, words, costing):
    assert words in str(maxpool.compare(costing(function), INPUT))


def test_a_patch_that_a_live_thread_keeps_in_place_is_named(costing):
    with ThreadPoolExecutor(1) as pool:
        with maxpool.patch():
            pool.submit(F.max_pool2d, INPUT, 2).result()
        assert "the gain is too high" in str(maxpool.compare(costing(F.max_pool2d), INPUT, 2))
    assert "not stock" not in str(maxpool.compare(costing(F.max_pool2d), INPUT, 2))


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
