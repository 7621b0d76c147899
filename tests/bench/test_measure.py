"""Every adapter must really run the rows that its peer can, or a broken one would pass for a win."""

import os
import subprocess
import sys

import numpy as np
import pytest

import maxpool
from maxpool._bench import peers
from maxpool._bench.measure import COPY, OURS, WRONG, Settings, measure
from maxpool._bench.problem import Problem, Setup
from maxpool._bench.workloads import Mode, Operation, Workload

RESNET = Workload("resnet", (2, 5, 12, 10), (3,), (2,), (1,))
SAME_SIZE = RESNET._replace(stride=(1,))
RUNTIMES = {"torch", "onnxruntime", "OpenVINO"}
WHO_RUNS = {
    "planar": (RESNET, RUNTIMES),
    "ceil mode": (RESNET._replace(padding=(0,), ceil_mode=True), RUNTIMES),
    "channels-last, padded at the start": (RESNET._replace(channels_last=True), RUNTIMES | {"XNNPACK"}),
    "channels-last, stride 1": (SAME_SIZE._replace(channels_last=True), RUNTIMES | {"XNNPACK", "OpenCV"}),
    "dilated": (SAME_SIZE._replace(dilation=(2,)), RUNTIMES | {"OpenCV"}),
    "photo": (Workload("", (1, 3, 20, 30), (2,), (2,), channels_last=True, dtype="uint8"), RUNTIMES | {"XNNPACK"}),
    "bfloat16": (RESNET._replace(dtype="bfloat16"), {"torch", "OpenVINO"}),
    "1-D": (RESNET._replace(shape=(2, 5, 30)), RUNTIMES),
    "3-D": (RESNET._replace(shape=(1, 2, 4, 6, 8)), RUNTIMES),
    "global": (RESNET._replace(operation=Operation.ADAPTIVE, kernel_size=(1,)), RUNTIMES),
    "uneven bins": (RESNET._replace(operation=Operation.ADAPTIVE, kernel_size=(4,)), {"torch", "OpenVINO"}),
    "unpool": (Workload("", (2, 5, 12, 10), (2,), (2,), operation=Operation.UNPOOL), {"torch", "onnxruntime"}),
}
QUICK = Settings(seconds=1e-4)


@pytest.mark.parametrize(("workload", "expected"), WHO_RUNS.values(), ids=WHO_RUNS)
def test_each_peer_runs_what_it_can_and_is_right(workload, expected):
    pytest.importorskip("torch")
    installed = peers.installed()
    result = measure(workload, QUICK._replace(peers=installed, tensors=True))
    assert set(result.seconds) == {OURS, COPY} | (expected & {peer.name for peer in installed}), result.absent
    assert WRONG not in result.absent.values()


@pytest.mark.parametrize("tensors", [False, True])
@pytest.mark.parametrize("mode", [Mode.INDICES, Mode.TRAINING])
def test_indices_and_gradients_are_checked_against_torch_alone(mode, tensors):
    pytest.importorskip("torch")
    result = measure(RESNET, QUICK._replace(peers=peers.installed(), mode=mode, tensors=tensors))
    assert set(result.seconds) == {OURS, COPY, "torch"}


def test_litert_hands_the_pooling_to_xnnpack():
    if not peers.Peer("", "", "ai_edge_litert", "").is_installed:
        pytest.skip("needs ai-edge-litert")
    (xnnpack,) = peers.choose(["xnnpack"])
    for dtype in ("float32", "uint8", "int8"):
        (setup,) = xnnpack.set_up(Problem(RESNET._replace(channels_last=True, dtype=dtype)))
        assert "DELEGATE" in [operation["op_name"] for operation in setup.call.__self__._get_ops_details()]


@pytest.mark.parametrize(
    "workload",
    [
        Workload("signal", (1, 1, 50), (7,), (1,), (6,), dtype="float64", causal=True),
        Workload("table", (1, 3, 50), (7,), (1,), (6,), channels_last=True, causal=True),
        Workload("down an image", (1, 2, 9, 8), (4, 1), (1,), (3, 0), causal=True),
    ],
    ids=lambda workload: workload.name,
)
def test_bottleneck_runs_rolling_maxima_and_is_right(workload):
    pytest.importorskip("bottleneck")
    result = measure(workload, QUICK._replace(peers=[peers.BOTTLENECK]))
    assert set(result.seconds) == {OURS, COPY, "Bottleneck"}, result.absent


class Mistaken(peers.Peer):
    def set_up(self, problem):
        return [Setup(lambda: [np.zeros(problem.result_shape, np.float32)])]


def test_a_wrong_peer_is_not_timed():
    result = measure(RESNET, QUICK._replace(peers=[Mistaken("other", "", "", "")]))
    assert result.absent == {"other": WRONG}
    assert result.lead() is None


def test_no_figure_is_given_if_maxpool_and_torch_disagree():
    with pytest.raises(RuntimeError, match="maxpool and torch disagree"):
        measure(RESNET, QUICK._replace(peers=[Mistaken("torch", "", "", "")]))


@pytest.mark.parametrize(("first_call", "stands"), [(2.0, False), (60.0, True)])
def test_a_slow_first_call_stands_for_a_peer_only_if_it_is_too_slow_to_repeat(monkeypatch, first_call, stands):
    calls = []

    class Slow(peers.Peer):
        def set_up(self, problem):
            return [Setup(lambda: calls.append(1), lambda _: [maxpool.max_pool2d(*problem.inputs, 3, 2, 1)])]

    monkeypatch.setattr("maxpool._bench.measure.perf_counter", iter([0.0, first_call]).__next__)
    result = measure(RESNET, QUICK._replace(peers=[Slow("other", "", "", "")]))
    assert (result.seconds["other"] == first_call) == (len(calls) == 1) == stands


@pytest.mark.parametrize("race_laggards", [False, True])
def test_one_call_can_stand_for_a_peer_that_is_far_behind(monkeypatch, race_laggards):
    calls = []

    class Counted(peers.Peer):
        def set_up(self, problem):
            return [Setup(lambda: calls.append(self.name), lambda _: [maxpool.max_pool2d(*problem.inputs, 3, 2, 1)])]

    monkeypatch.setattr("maxpool._bench.measure.perf_counter", iter([0, 0.3, 0, 0.03, 0, 0.06]).__next__)
    contenders = [Counted(name, "", "", "") for name in ("far behind", "quickest", "close")]
    result = measure(RESNET, QUICK._replace(peers=contenders, race_laggards=race_laggards))
    assert (result.seconds["far behind"] != 0.3) == (calls.count("far behind") > 1) == race_laggards
    assert calls.count("close") > 1


def test_transposed_data_has_its_rows_innermost():
    (cells,) = Problem(RESNET._replace(transposed=True)).inputs
    assert (cells.shape, cells.strides) == ((2, 5, 12, 10), (2400, 480, 4, 48))


def test_channels_last_data_has_its_channels_innermost_and_starts_on_a_cache_line():
    (cells,) = Problem(RESNET._replace(channels_last=True)).inputs
    assert (cells.shape, cells.strides, cells.ctypes.data % 64) == ((2, 5, 12, 10), (2400, 4, 200, 20), 0)


def test_the_peers_leave_no_telemetry_behind(tmp_path):
    program = """
import sys
sys.modules["torch"] = None  # slow to import, and not in question
from maxpool._bench import measure
from maxpool._bench import peers
from maxpool._bench import workloads
row = workloads.Workload("", (1, 2, 4, 4), (3,), (1,), (1,), channels_last=True)
assert set(measure.measure(row, measure.Settings(peers.installed(), seconds=1e-4)).absent) <= {"Bottleneck"}
assert sys.modules.get("openvino_telemetry") is None
"""
    homes = dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"), str(tmp_path))
    subprocess.run([sys.executable, "-c", program], env=os.environ | homes, check=True)
    assert list(tmp_path.iterdir()) == []
