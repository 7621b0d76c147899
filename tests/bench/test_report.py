import pytest

from maxpool._bench import report
from maxpool._bench.measure import WRONG, Result
from maxpool._bench.workloads import Workload

WIN = Result(
    Workload("win", (1, 1, 8, 8), (2,), (2,)),
    {"maxpool": 1e-3, "torch": 0.04, "OpenVINO": 8e-3, "copy": 5e-4},
    {"OpenCV": "it pools images with stride 1 alone"},
)
LOSS = Result(WIN.workload._replace(name="loss"), {"maxpool": 4e-3, "torch": 2e-3, "copy": 5e-4}, {"OpenVINO": WRONG})


def test_the_table_shows_losses_and_wrong_answers():
    assert report.table([WIN, LOSS]).splitlines() == [
        "| row  | input   | window | maxpool ms | torch ms | OpenVINO ms | copy ms |             lead | / copy |",
        "| ---- | ------- | ------ | ---------: | -------: | ----------: | ------: | ---------------: | -----: |",
        "| win  | 1x1x8x8 | k2 s2  |       1.00 |     40.0 |        8.00 |   0.500 |            8.00x |  2.00x |",
        "| loss | 1x1x8x8 | k2 s2  |       4.00 |     2.00 |       wrong |   0.500 | **0.50x (loss)** |  8.00x |",
    ]


def test_the_summary_takes_geometric_means():
    assert report.summary([WIN, LOSS]) == (
        "Geometric mean: a lead of 2.00x, and 4.00x the copy's time. Ahead on 1 of 2; the least lead is 0.50x, on loss."
    )


def test_a_lead_can_be_over_some_peers_only():
    assert report.leads([WIN, LOSS], ["OpenVINO"]) == {"win": 8}
    assert report.leads([WIN, LOSS], ["torch"]) == {"win": 40, "loss": 0.5}


def test_peak_memory_gets_columns_when_it_was_measured():
    weighed = Result(WIN.workload, WIN.seconds, peak_bytes={"maxpool": 5_000_000, "torch": 12_000_000})
    header, _, row = report.table([weighed]).splitlines()
    assert header.endswith("| maxpool peak | torch peak |")
    assert row.endswith("|      5.00 MB |    12.0 MB |")


@pytest.mark.parametrize(("number", "text"), [(0, "0"), (0.0000123456, "0.0000123"), (1.5, "1.50"), (12345.6, "12346")])
def test_figures_have_three_digits_and_no_exponent(number, text):
    assert report.figure(number) == text
