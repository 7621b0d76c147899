"""The manual's sessions print what it says."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.cli.rasters import write_raster

MANUAL = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")
SESSIONS = re.findall(r"^\$ printf '(.*)' \| maxpool (.*)\n((?:[^$`].*\n)+)", MANUAL, re.MULTILINE)
FILES = MANUAL[MANUAL.index("## Find your file") : MANUAL.index("## Flags")]


@pytest.mark.parametrize(("typed", "line", "shown"), SESSIONS)
def test_a_session(maxpool, typed, line, shown):
    outcome = maxpool(shlex.split(line), typed.replace("\\n", "\n").encode())
    assert outcome.out + outcome.err == shown


@pytest.mark.parametrize("line", re.findall(r"`maxpool (apply .*?)`", FILES))
def test_the_line_for_each_kind_of_file(maxpool, line):
    cells = np.arange(36, dtype=np.uint8).reshape(6, 6)
    for name in ("photo.jpg", "other.jpg", "mask.tif"):
        Image.fromarray(cells).save(name)
    Image.fromarray(cells).convert("P").save("labels.png")
    tifffile.imwrite("cells.tif", np.stack([[cells] * 2] * 2), imagej=True, metadata={"axes": "ZCYX"})
    for name, driver in (("terrain.tif", "GTiff"), ("map.png", "PNG"), ("dem.asc", "AAIGrid")):
        write_raster(name, cells, driver=driver)
    np.savetxt("grid.csv", cells + 7, "%d", ",")
    np.save("batch.npy", [cells])
    np.save("frames.npy", np.dstack([cells] * 3))
    outcome = maxpool(line.replace("*.jpg", "photo.jpg other.jpg"))
    assert outcome.status == 0, outcome.err
    assert Path(line.split()[-1]).exists()


def test_the_flags_of_bench_are_listed(maxpool):
    flags = set(re.findall(r"--[a-z]+", maxpool("bench --help").out)) - {"--help"}
    assert flags == set(re.findall(r"--[a-z]+", MANUAL[MANUAL.index("## `maxpool bench`") :]))


def test_no_session_is_left_out():
    assert len(SESSIONS) == MANUAL.count("$ printf") > 0
