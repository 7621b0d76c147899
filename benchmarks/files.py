"""`maxpool apply` on large files, each in a process of its own, with its progress bar on a terminal."""

from __future__ import annotations

import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxpool._bench.report import markdown

from .earlier import PACKAGE
from .section import Finding, Options, paragraphs

RASTER_WIDTH, RASTER_HEIGHT, TILE = 24_576, 24_576, 512
SMALL_RASTER = 1 / 48
"""As a share of the large one: about 50 MB."""
STACK = (1024, 1024, 1024)
TABLE_ROWS = 1_000_000
NODATA = -9999
TURNS = 2

# The peak that the system reports would include that of the process which started this one.
_TELL_PEAK = (
    "import atexit; atexit.register(lambda: print(next(line.split()[1] for line in open('/proc/self/status') "
    "if line.startswith('VmHWM'))))\n"
)
_MAXPOOL = "import sys; from {}._cli import main; sys.exit(main())"
# What `gdalwarp -r max -multi -wo NUM_THREADS=ALL_CPUS` does, and with a cache that holds its rows of tiles.
_GDAL = """
import os, sys, rasterio
from rasterio.warp import Resampling, reproject
with rasterio.Env(GDAL_CACHEMAX=2**28, GDAL_NUM_THREADS="ALL_CPUS"), rasterio.open(sys.argv[1]) as source:
    a, b, c, d, e, f = source.transform[:6]
    half = {"width": source.width // 2, "height": source.height // 2, "blockxsize": 256, "blockysize": 256}
    half["transform"] = rasterio.Affine(2 * a, b, c, d, 2 * e, f)
    with rasterio.open(sys.argv[2], "w", **source.profile | half, predictor=3) as result:
        bands = rasterio.band(source, 1), rasterio.band(result, 1)
        reproject(*bands, resampling=Resampling.max, num_threads=os.cpu_count())
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def cells(self) -> tuple[str, str, str]:
        return f"{self.seconds:.1f}", f"{self.cpu_seconds:.1f}", f"{self.peak_bytes / 1e6:.0f}"


def files(options: Options) -> list[Finding]:
    """the command on a GeoTIFF beside GDAL, on a stack and on tables"""
    if sys.platform != "linux":
        return [Finding("Files", "Only Linux tells a process's own peak memory.")]
    share = min(options.effort, 1)
    programs = {"": _MAXPOOL.format("maxpool")}
    if options.earlier:
        programs[", earlier commit"] = (
            f"import sys; sys.path.append({str(options.earlier)!r})\n{_MAXPOOL.format(PACKAGE)}"
        )
    kinds = (_raster, share), (_raster, share * SMALL_RASTER), (_stack, share), (_tables, share)
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for kind, size in kinds for row in kind(Path(scratch), size, programs)]
    table = markdown(["file", "command", "seconds", "CPU seconds", "peak MB"], rows, text_columns=2)
    method = f"Whole processes on all cores, the best of {TURNS} turns. GDAL's results have the same bits as ours."
    return [Finding("Files", paragraphs(table, method))]


def _raster(folder: Path, share: float, programs: dict[str, str]) -> Iterator[Sequence[str]]:
    import rasterio
    import tifffile

    source, ours, theirs = (folder / f"{name}.tif" for name in ("raster", "ours", "theirs"))
    height = math.ceil(RASTER_HEIGHT * share / TILE) * TILE
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000), "nodata": NODATA}
    packing = {"tiled": True, "blockxsize": TILE, "blockysize": TILE, "compress": "deflate", "predictor": 3}
    shape = {"width": RASTER_WIDTH, "height": height, "count": 1, "dtype": "float32"}
    with rasterio.open(source, "w", **shape, **place, **packing, zlevel=1, num_threads="all_cpus") as raster:
        land = _terrain(TILE, RASTER_WIDTH)
        for top in range(0, height, TILE):
            raster.write(np.roll(land, top, 1), 1, window=((top, top + TILE), (0, RASTER_WIDTH)))
    told = f"GeoTIFF, {height * RASTER_WIDTH * 4 / 1e9:.2f} GB of float32 in deflated tiles"
    yield from _rows(told, programs, source, ["-k", "2"], ours)
    cost = min(cost_of(_GDAL, source, theirs) for _ in range(TURNS))
    yield "", f"GDAL {rasterio.__gdal_version__}, `max` resampling", *cost.cells()
    if not np.array_equal(tifffile.imread(ours).view(np.uint32), tifffile.imread(theirs).view(np.uint32)):
        raise RuntimeError("GDAL and maxpool disagree")
    for path in (source, ours, theirs):
        path.unlink()


def _terrain(height: int, width: int) -> NDArray[np.float32]:
    """Heights in quarters of a metre, with a sea of missing cells."""
    steps = np.random.default_rng(0).integers(-2, 3, (2, height, width), np.int32)
    land: NDArray[np.float32] = (steps[0].cumsum(0) + steps[1, 0].cumsum()).astype(np.float32) / 4
    land[land < np.quantile(land[0], 0.1)] = NODATA
    return land


def _stack(folder: Path, share: float, programs: dict[str, str]) -> Iterator[Sequence[str]]:
    import tifffile

    source, result = folder / "stack.tif", folder / "result.tif"
    shape = (max(int(STACK[0] * share), 2), *STACK[1:])
    page = np.random.default_rng(0).poisson(30, shape[1:]).astype(np.uint16)
    pages = (np.roll(page, depth) for depth in range(shape[0]))
    tifffile.imwrite(source, pages, shape=shape, dtype=page.dtype, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    told = f"ImageJ stack, {math.prod(shape) * 2 / 1e9:.2f} GB of uint16"
    for size in ("2", "2x2x2"):
        yield from _rows(told, programs, source, ["-k", size], result)
    for path in (source, result):
        path.unlink()


def _tables(folder: Path, share: float, programs: dict[str, str]) -> Iterator[Sequence[str]]:
    source, result = folder / "table.csv", folder / "result.csv"
    cells = np.random.default_rng(0).integers(0, 100_000, (max(int(TABLE_ROWS * share), 2), 2)).tolist()
    lines: dict[str, tuple[Any, list[str]]] = {
        "`12.345,678`": (lambda a, b: f"{a / 1000},{b}\n", []),
        "`12,345;678` with gaps": (lambda a, b: f"{a // 1000},{a % 100};{b % 9 or ''}\n", ["--nodata", "nan"]),
    }
    for form, (line, flags) in lines.items():
        source.write_text("".join(line(*row) for row in cells))
        told = f"CSV, {len(cells):,} rows like {form}, {source.stat().st_size / 1e6:.0f} MB"
        yield from _rows(told, programs, source, ["-k", "2", *flags], result)


def _rows(told: str, programs: dict[str, str], source: Path, flags: list[str], result: Path) -> Iterator[Sequence[str]]:
    """A row for each program. This commit's comes last in each turn, so its result is the one that stays."""
    arguments = "apply", source, *flags, "-o", result
    turns = [{name: cost_of(programs[name], *arguments) for name in reversed(programs)} for _ in range(TURNS)]
    for name in programs:
        command = f"`{' '.join(flags)} -o out{result.suffix}`{name}"
        yield "" if name else told, command, *min(turn[name] for turn in turns).cells()


def cost_of(program: str, *arguments: object) -> Cost:
    os.sync()  # Otherwise the command's own sync would wait for the input to reach the disk.
    screen, terminal = os.openpty()
    shown = bytearray()

    def watch() -> None:
        with suppress(OSError):  # The terminal has closed.
            while text := os.read(screen, 4096):
                shown.extend(text)

    watcher = threading.Thread(target=watch)
    watcher.start()
    before, start = os.times(), time.perf_counter()
    try:
        command = [sys.executable, "-c", _TELL_PEAK + program, *map(str, arguments)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"})
        seconds, after = time.perf_counter() - start, os.times()
    finally:
        os.close(terminal)
        watcher.join()
        os.close(screen)
    if done.returncode:
        raise RuntimeError(shown.decode(errors="replace")[-1000:])
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(seconds, cpu_seconds, 1024 * int(done.stdout))
