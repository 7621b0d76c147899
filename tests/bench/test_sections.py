"""The repository's own benchmarks: the parts that judge, count and draw."""

from xml.etree import ElementTree

import numpy as np
import pytest

pytest.importorskip("matplotlib")
torch = pytest.importorskip("torch")

from benchmarks import charts, inputs, models, networks, section, startup, sweep  # noqa: E402
from maxpool._bench.measure import Result  # noqa: E402
from maxpool._bench.workloads import select  # noqa: E402


def test_a_target_on_every_row_names_its_misses_or_else_its_worst_row():
    by_row = {"a": 3.0, "b": 0.5, "c": 1.0}
    assert section.on_every_row("lead", by_row) == ("lead, every row", "above 1.00x", "b 0.50x, c 1.00x", False)
    assert section.on_every_row("time", by_row, "at most", 3)[2:] == ("a 3.00x", True)
    assert section.on_every_row("lead", dict.fromkeys("abcdef", 0.5)).measured.endswith("d 0.50x and 2 more")


def test_the_scorecard_marks_a_missed_mean():
    missed = section.on_average("lead", {"a": 8.0, "b": 0.5}, "at least", 3)
    assert (
        section.scorecard([missed]).splitlines()[-1] == "| lead, geometric mean | at least 3.00x | 2.00x    | **no** |"
    )


def test_the_sweep_spans_widths_and_channels_at_one_input_size():
    plan = sweep.plan()
    points = [workload for lines in plan.values() for line in lines for workload in line.points.values()]
    assert all(sweep.INPUT_BYTES <= workload.input_bytes < 2 * sweep.INPUT_BYTES for workload in points)
    assert {1, 600} <= {workload.shape[3] for workload in points}
    assert {3, 2048} <= {workload.shape[1] for workload in points if workload.channels_last}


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
    assert sizes == {"three-stage CNN": 145_578, "LeNet": 61_706, "ResNet-18": 11_689_512}


def test_peak_tensor_memory_counts_what_is_held_at_once():
    def allocate():
        held = torch.empty(1000, dtype=torch.uint8)
        for size in (500, 300):
            torch.empty(size, dtype=torch.uint8)
        return held

    assert models.peak_bytes(models.STOCK, allocate) == 1500


def test_scratch_memory_leaves_out_the_result():
    assert 300_000 <= startup.scratch_bytes(lambda: np.ones(1_300_000, np.uint8)[:1_000_000]) < 310_000


def test_the_contents_are_a_tenth_nan_and_half_zeros():
    contents = inputs.variants(np.random.default_rng(0).standard_normal(100_000))
    assert np.isnan(contents["nan"]).mean() == pytest.approx(0.1, abs=0.01)
    assert (contents["relu"] == 0).mean() == pytest.approx(0.5, abs=0.01)
    assert not np.isnan(contents["random"]).any()
