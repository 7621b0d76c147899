"""The repository's own benchmarks: the parts that judge, count and draw."""

import sys
from xml.etree import ElementTree

import numpy as np
import pytest

pytest.importorskip("matplotlib")
torch = pytest.importorskip("torch")

from benchmarks import charts, classes, files, inputs, models, networks, rolling, scratch, unusual  # noqa: E402
from maxpool._bench.measure import Result  # noqa: E402
from maxpool._bench.workloads import Mode, select  # noqa: E402


def test_a_row_near_the_copy_counts_in_the_means_but_not_in_the_least_lead():
    near, far = select(["lenet", "cifar"])
    results = [
        Result(near, {"maxpool": 1, "torch": 0.5, "copy": 1}),
        Result(far, {"maxpool": 4, "torch": 40, "XNNPACK": 32, "copy": 1}),
    ]
    figures, _, least_leads, _, most_copies = classes.summary(results).split("\n\n")
    assert figures.splitlines() == [
        "Copies: 2.00x by geometric mean, and 4.00x at most.",
        "Lead: 2.00x by geometric mean.",
        "The least lead is 8.00x, leaving out 1 within 1.2 copies.",
        "Rows run, of 2: torch 2, XNNPACK 1.",
    ]
    assert "lenet" not in least_leads
    assert most_copies.index("cifar") < most_copies.index("lenet")


def test_the_unusual_rows_hold_100_kb_and_can_be_trained_on():
    assert all(row.input_bytes >= 100_000 and row.has(Mode.TRAINING) for row in unusual.ROWS)
    assert not any(row.pooling.has_empty_window for row in unusual.ROWS)
    assert len({row.name for row in unusual.ROWS}) == len(unusual.ROWS)


def test_a_rolling_maximum_has_a_result_for_each_cell():
    assert all(row.pooling.output_shape == row.shape for row in rolling.ROWS)


def test_the_speed_chart_names_the_peer_the_loss_and_the_processor(tmp_path, monkeypatch):
    monkeypatch.setitem(charts.STYLE, "svg.fonttype", "none")
    monkeypatch.setattr(charts.machine, "processor", lambda: "Some Processor")
    win, loss = select(["lenet", "spp13"])
    results = [Result(win, {"maxpool": 1, "torch": 40, "OpenVINO": 3}), Result(loss, {"maxpool": 2, "torch": 1})]
    charts.draw_speed(results, tmp_path / "images" / "speed.svg")
    text = "".join(ElementTree.parse(tmp_path / "images" / "speed.svg").getroot().itertext())
    for words in ("3.0× OpenVINO  (40× torch)", "0.50× torch, a loss", "Some Processor", "Wide windows"):
        assert words in text


def test_the_networks_have_their_usual_sizes():
    with torch.device("meta"):
        sizes = {each.name: sum(weight.numel() for weight in each.build().parameters()) for each in networks.NETWORKS}
        assert all(each.build()(torch.empty(each.input_shape)).ndim == 2 for each in networks.NETWORKS[:2])
    assert sizes == {
        "three-stage CNN": 145_578,
        "LeNet": 61_706,
        "SqueezeNet 1.1": 1_235_496,
        "small SegNet": 186_694,
        "ResNet-18": 11_689_512,
    }


def test_peak_tensor_memory_counts_what_is_held_at_once():
    def allocate():
        held = torch.empty(1000, dtype=torch.uint8)
        for size in (500, 300):
            torch.empty(size, dtype=torch.uint8)
        return held

    assert models.peak_bytes(models.STOCK, allocate) == 1500


def test_scratch_memory_leaves_out_the_result():
    assert 300_000 <= scratch.scratch_bytes(lambda: np.ones(1_300_000, np.uint8)[:1_000_000]) < 310_000
    assert scratch.scratch_bytes(lambda: (np.ones(100_000), np.ones(100_000))) < 10_000


def test_the_contents_are_a_tenth_nan_and_half_zeros():
    contents = inputs.variants(np.random.default_rng(0).standard_normal(100_000))
    assert np.isnan(contents["nan"]).mean() == pytest.approx(0.1, abs=0.01)
    assert (contents["relu"] == 0).mean() == pytest.approx(0.5, abs=0.01)
    assert not np.isnan(contents["random"]).any()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a process's own peak")
def test_a_command_s_peak_memory_is_its_own():
    idle, busy = (files.cost_of(f"b'x' * {size}").peak_bytes for size in ("int('1')", "int('100000000')"))
    assert idle < 50e6 < 95e6 < busy - idle < 105e6
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        files.cost_of("1 / 0")
