"""The benchmark's section, at a size that takes no time. It checks each peer's result against ours."""

import pytest

for package in ("cv2", "scipy"):
    pytest.importorskip(package)

from benchmarks import footprints, section  # noqa: E402


def test_every_table_has_its_rows(monkeypatch, tmp_path):
    smaller = {"IMAGE": (9, 70), "VOLUME": (5, 9, 70), "TYPES": ("uint8",), "BOXES": (3,), "MOST_SCIPY_TAPS": 10**6}
    for name, value in (smaller | {"in_fresh_process": lambda function: function()}).items():
        monkeypatch.setattr(footprints, name, value)
    named, drawn, boxes = footprints.footprints(section.Options(0.001, [], 0, 2, tmp_path))
    assert [table.count("uint8") for table in (named.summary, drawn.rows, boxes.summary)] == [11, 2, 1]
