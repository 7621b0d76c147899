"""`maxpool.ndimage` beside OpenCV and SciPy: named and drawn footprints, boxes in every mode, and the first call."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy import ndimage as scipy_ndimage

import maxpool
from maxpool import ndimage
from maxpool._bench.problem import Array
from maxpool._bench.report import duration, figure, lead_cell, markdown, times
from maxpool._bench.timing import race, time_calls, using_threads
from maxpool._core.errors import by

from .section import WORST_SHOWN, Finding, Options, in_fresh_process, paragraphs

SECONDS_PER_ROW = 0.3
IMAGE, VOLUME = (1500, 2000), (100, 170, 180)
TYPES = "uint8", "uint16", "float32"
MODES = "reflect", "mirror", "nearest", "constant", "wrap"
BOXES = 3, 8, 15, 51
MOST_SCIPY_TAPS = 10**9
"""SciPy reads every cell of every window, so it is skipped on problems with more reads than this."""
HEADER = "footprint", "input", "maxpool ms", "OpenCV ms", "SciPy ms", "lead, OpenCV", "lead, SciPy"
CONDITIONS = "1 thread, NumPy arrays"


class Row(NamedTuple):
    lead: float
    """Over the faster peer."""
    cells: tuple[str, ...]


def footprints(options: Options) -> list[Finding]:
    """maxpool.ndimage with disks, balls, drawn footprints and boxes, against OpenCV and SciPy"""
    rng, seconds = np.random.default_rng(options.seed), SECONDS_PER_ROW * options.effort
    cv2.setNumThreads(1)
    with using_threads(1):
        drawn = [_filter_row(*drawn_problem(rng), seconds) for _ in range(options.draws)]
        named, boxes = [*_named_rows(rng, seconds)], [*_box_rows(rng, seconds)]
    leads, (first, second) = [row.lead for row in drawn], in_fresh_process(_first_calls)
    first_calls = (
        f"In a new process, the first call with a disk of radius 50 on {by(IMAGE)} float32 takes {duration(first)}. "
        f"The next, with another radius and another size, takes {duration(second)}."
    )
    summary = (
        f"The lead over the faster peer is {times(geometric_mean(leads))} by geometric mean. "
        f"Ahead on {sum(lead > 1 for lead in leads)} of {len(leads)}. The least leads:"
    )
    return [
        Finding(f"Footprints: {CONDITIONS}", paragraphs(_table(named), first_calls)),
        Finding(
            f"Drawn footprints: {CONDITIONS}", paragraphs(summary, _table(sorted(drawn)[:WORST_SHOWN])), _table(drawn)
        ),
        Finding(
            f'A box in each mode, over the time of pooling with "same": {CONDITIONS}',
            markdown(("box", "input", "pooling ms", *MODES), boxes, text_columns=2),
        ),
    ]


def drawn_problem(rng: np.random.Generator) -> tuple[str, Array, Array]:
    """A footprint's name, the footprint, and an image that is sometimes in colour."""
    height, width = (round(2 ** rng.uniform(1.5, 5)) for _ in range(2))
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    radius, slope = np.hypot(y, x), rng.uniform(-1, 1)
    shapes = {
        "ellipse": radius <= 1.1,
        "annulus": (radius <= 1.1) & (radius >= rng.uniform(0.3, 0.8)),
        "diamond": abs(y) + abs(x) <= 1.2,
        "wedge": y >= slope * x,
        "line": abs(y - slope * x) <= 1 / (height - 1),
        "scatter": (rng.random(y.shape) < rng.uniform(0.2, 0.8)) | (radius == radius.min()),
    }
    name = str(rng.choice([*shapes]))
    shape = (*(round(2 ** rng.uniform(8.5, 11)) for _ in range(2)), *[3] * (rng.random() < 0.2))
    return f"{name} {height}x{width}", shapes[name], _cells(rng, shape, str(rng.choice(TYPES)))


def _named_rows(rng: np.random.Generator, seconds: float) -> Iterator[Row]:
    flat = {f"disk {radius}": ndimage.disk(radius) for radius in (1, 2, 3, 4, 8, 17, 50)}
    flat |= {"diagonal 15": np.eye(15, dtype=bool), "ring 9": ndimage.disk(9) & ~np.pad(ndimage.disk(8), 1)}
    for shape, windows in (IMAGE, flat), (VOLUME, {f"ball {radius}": ndimage.ball(radius) for radius in (1, 4)}):
        inputs = [_cells(rng, shape, dtype) for dtype in TYPES]
        yield from (_filter_row(*window, cells, seconds) for window in windows.items() for cells in inputs)
    mask = rng.random(IMAGE) < 1e-4
    calls: dict[str, Callable[[], Any]] = {
        "maxpool": partial(ndimage.binary_dilation, mask, iterations=50),
        "OpenCV": partial(cv2.dilate, mask.view(np.uint8), ndimage.disk(1).view(np.uint8), iterations=50),
        "SciPy": partial(scipy_ndimage.binary_dilation, mask, iterations=50),
    }
    yield _row("cross, 50 times", mask, calls, seconds)


def _filter_row(name: str, footprint: Array, cells: Array, seconds: float) -> Row:
    """Ours and SciPy's run in their default mode, and OpenCV is given the same border."""
    arguments: dict[str, Any] = {"footprint": footprint, "axes": tuple(range(footprint.ndim))}
    calls: dict[str, Callable[[], Any]] = {"maxpool": partial(ndimage.maximum_filter, cells, **arguments)}
    if footprint.ndim == 2:
        calls["OpenCV"] = partial(cv2.dilate, cells, footprint.view(np.uint8), borderType=cv2.BORDER_REFLECT)
    if cells.size * np.count_nonzero(footprint) <= MOST_SCIPY_TAPS:
        calls["SciPy"] = partial(scipy_ndimage.maximum_filter, cells, **arguments)
    return _row(name, cells, calls, seconds)


def _row(name: str, cells: Array, calls: dict[str, Callable[[], Any]], seconds: float) -> Row:
    """A call that outlasts the race is timed once, when its result is checked."""
    ours, taken = calls["maxpool"](), {}
    for contender, call in calls.items():
        results: list[Array] = []
        taken[contender] = time_calls(lambda: results.append(call()))  # noqa: B023
        if not np.array_equal(results[0], ours):
            raise RuntimeError(f"the result of {contender} differs from ours on {name}")
    taken |= race({each: call for each, call in calls.items() if each == "maxpool" or taken[each] < seconds}, seconds)
    leads = {peer: taken[peer] / taken["maxpool"] for peer in ("OpenCV", "SciPy") if peer in taken}
    milliseconds = (figure(taken[each] * 1e3) if each in taken else "-" for each in ("maxpool", "OpenCV", "SciPy"))
    figures = *milliseconds, lead_cell(leads.get("OpenCV")), lead_cell(leads.get("SciPy"))
    return Row(min(leads.values()), (name, f"{by(cells.shape)} {cells.dtype}", *figures))


def _box_rows(rng: np.random.Generator, seconds: float) -> Iterator[tuple[str, ...]]:
    for image in (_cells(rng, IMAGE, dtype) for dtype in TYPES):
        for size in BOXES:
            # A border of 100 wins some windows. The default, 0, would cost unsigned integers nothing.
            calls = {mode: partial(ndimage.maximum_filter, image, size, mode=mode, cval=100) for mode in MODES}
            taken = race({"pooling": partial(maxpool.max_pool2d, image, size, 1, "same"), **calls}, 2 * seconds)
            ratios = (times(taken[mode] / taken["pooling"]) for mode in MODES)
            yield by((size, size)), f"{by(IMAGE)} {image.dtype}", figure(taken["pooling"] * 1e3), *ratios


def _first_calls() -> tuple[float, float]:
    image = _cells(np.random.default_rng(0), IMAGE, "float32")
    with using_threads(1):
        first = time_calls(lambda: ndimage.maximum_filter(image, footprint=ndimage.disk(50)))
        return first, time_calls(lambda: ndimage.maximum_filter(image[7:, 9:], footprint=ndimage.disk(49)))


def _cells(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> Array:
    return (rng.random(shape) * 256).astype(dtype)


def _table(rows: list[Row]) -> str:
    return markdown(HEADER, [row.cells for row in rows], text_columns=2)
