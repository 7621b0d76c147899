"""The race runs against a made-up clock, so nothing here depends on real time."""

import gc
from contextlib import contextmanager
from itertools import groupby

import pytest

import maxpool
from maxpool._bench import timing


class Clock:
    def __init__(self):
        self.now = self.busy = 0.0
        self.spinning_until = 0.0
        self.log = []

    def sleep(self, seconds):
        self.busy += min(max(self.spinning_until - self.now, 0), seconds)
        self.now += seconds

    def contender(self, name, seconds, cold_seconds=None, spins=0.0):
        def call():
            is_cold = cold_seconds and self.log[-1:] != [name]
            disturbed = self.log[-1:] != [name] and self.now < self.spinning_until
            self.now += cold_seconds if is_cold else seconds
            self.log += ["disturbed"] * disturbed + [name]
            self.spinning_until = self.now + spins

        return call

    def turns(self):
        return [name for name, _ in groupby(self.log)]


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(timing, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(timing, "process_time", lambda: clock.busy)
    monkeypatch.setattr(timing, "sleep", clock.sleep)
    return clock


def test_contenders_take_turns_within_the_time_given(clock):
    seconds = timing.race({"a": clock.contender("a", 2e-6), "b": clock.contender("b", 1e-3)}, 0.2)
    assert seconds == pytest.approx({"a": 2e-6, "b": 1e-3})
    assert clock.turns() == ["a", "b"] * (1 + timing.ROUNDS)
    assert clock.now <= 0.21
    assert gc.isenabled()


def test_the_first_call_of_a_turn_is_not_timed(clock):
    calls = {name: clock.contender(name, 0.01, cold_seconds=0.05) for name in "ab"}
    assert timing.race(calls, 0.01) == pytest.approx({"a": 0.01, "b": 0.01})


def test_a_slow_contender_sits_out_the_later_rounds(clock):
    timing.race({"fast": clock.contender("fast", 1e-3), "slow": clock.contender("slow", 0.5)}, 0.2)
    assert clock.log.count("slow") == 1 + timing.LEAST_ROUNDS


def test_a_turn_waits_for_the_last_contenders_workers(clock):
    timing.race({name: clock.contender(name, 1e-3, spins=0.05) for name in "ab"}, 0.2, threads=2)
    untimed_first_calls = 2 * timing.WARM_UP_CALLS
    assert "disturbed" not in clock.log[untimed_first_calls:]


def test_workers_that_never_rest_do_not_hang_the_race(clock):
    clock.spinning_until = float("inf")
    timing.wait_for_idle_workers()
    assert clock.now == pytest.approx(timing.LONGEST_IDLE_WAIT, abs=2 * timing.IDLE_CHECK)


def test_a_context_surrounds_every_call_and_is_not_timed(clock):
    inside = []

    @contextmanager
    def context(name):
        clock.now += 0.01
        inside.append(name)
        yield
        inside.pop()

    def call():
        assert inside == ["a"]
        clock.now += 1e-3

    assert timing.race({"a": call}, 0.1, context=context) == pytest.approx({"a": 1e-3})


def test_work_queued_on_a_device_is_waited_for(clock):
    queue = []

    def synchronize():
        clock.now += sum(queue)
        queue.clear()

    assert timing.race({"a": lambda: queue.append(1e-4)}, 0.1, synchronize=synchronize) == pytest.approx({"a": 1e-4})


def test_thread_counts_are_set_and_put_back():
    torch = pytest.importorskip("torch")
    before = maxpool.get_num_threads(), torch.get_num_threads()
    with timing.using_threads(3):
        assert (maxpool.get_num_threads(), torch.get_num_threads()) == (3, 3)
    assert (maxpool.get_num_threads(), torch.get_num_threads()) == before
