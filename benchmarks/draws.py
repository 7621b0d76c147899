"""Plausible problems drawn at random, so that speed is measured on shapes that nobody tuned for."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from random import Random
from typing import NamedTuple

from maxpool._bench.workloads import Mode, Workload

LEAST_LAYER_BYTES, MOST_LAYER_BYTES = 500_000, 16_000_000
USUAL_CHANNELS = (3, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256)
INTEGERS = tuple(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u"))
NUMPY_TYPES = ("bool", *INTEGERS, "float16", "float32", "float64")
TYPE_WEIGHTS = dict.fromkeys(NUMPY_TYPES, 1) | {"float32": 14, "float16": 3, "bfloat16": 3, "uint8": 3, "int8": 2}


class ProblemClass(NamedTuple):
    title: str
    draw_one: Callable[[Random], Workload]
    mode: Mode = Mode.VALUES


def draw(name: str, seed: int, count: int) -> list[Workload]:
    """Problems of one of the `CLASSES`. A larger count adds problems after the same first ones."""
    random = Random(f"{name} {seed}")
    return [CLASSES[name].draw_one(random)._replace(name=f"{name}-{number}", group=name) for number in range(count)]


def small_problem(random: Random) -> Workload:
    """So small that its time is that of getting a kernel."""
    shape = (random.randint(1, 4), random.randint(1, 16), random.randint(8, 40), random.randint(8, 40))
    layout = random.choice(("planar", "channels-last", "transposed"))
    return _with_window(random, shape, kernel_size=random.randint(2, 7))._replace(
        dtype=random.choice(NUMPY_TYPES), channels_last=layout == "channels-last", transposed=layout == "transposed"
    )


def _planar_layer(random: Random) -> Workload:
    (dtype,) = random.choices(list(TYPE_WEIGHTS), list(TYPE_WEIGHTS.values()))
    return _layer(random, dtype, channels_last=False)


def _channels_last_layer(random: Random) -> Workload:
    return _layer(random, "float32", channels_last=True)


def _layer_in_either_layout(dtype: str, random: Random) -> Workload:
    return _layer(random, dtype, channels_last=_chance(random, 0.5))


def _block_maxima(random: Random) -> Workload:
    shape = (1, 1, _log_uniform(random, 500, 3000), _log_uniform(random, 500, 3000))
    block, dtype = (_log_uniform(random, 5, 50),), random.choice(("float32", "uint8", "int16"))
    return Workload("", shape, block, block, ceil_mode=_chance(random, 0.2), dtype=dtype)


def _filter(random: Random) -> Workload:
    shape = (1, 1, _log_uniform(random, 300, 1500), _log_uniform(random, 300, 1500))
    kernel_size, dtype = random.randrange(5, 26, 2), random.choice(("float32", "uint8"))
    return Workload("", shape, (kernel_size,), (1,), (kernel_size // 2,), dtype=dtype)


def _layer(random: Random, dtype: str, channels_last: bool) -> Workload:
    """Drawn again until a whole batch gives it a size within the bounds."""
    while True:
        channels = random.choice(USUAL_CHANNELS) if _chance(random, 0.5) else _log_uniform(random, 3, 256)
        height = _log_uniform(random, 12, 200)
        width = height if _chance(random, 0.6) else _log_uniform(random, 12, 200)
        image = _with_window(random, (1, channels, height, width), kernel_size=random.randint(2, 5))._replace(
            dtype=dtype
        )
        batch = round(_log_uniform(random, LEAST_LAYER_BYTES, MOST_LAYER_BYTES) / image.input_bytes)
        if LEAST_LAYER_BYTES <= batch * image.input_bytes <= MOST_LAYER_BYTES:
            return image._replace(shape=(batch, channels, height, width), channels_last=channels_last)


def _with_window(random: Random, shape: tuple[int, ...], kernel_size: int) -> Workload:
    may_skip_cells = _chance(random, 0.1)
    stride = random.randint(1, 4 if may_skip_cells else min(kernel_size, 4))
    padding = random.choice((0, kernel_size // 2))
    return Workload("", shape, (kernel_size,), (stride,), (padding,), ceil_mode=_chance(random, 0.2))


def _log_uniform(random: Random, least: int, most: int) -> int:
    return round(math.exp(random.uniform(math.log(least), math.log(most))))


def _chance(random: Random, probability: float) -> bool:
    return random.random() < probability


CLASSES = {
    "planar": ProblemClass("Planar layers of every type", _planar_layer),
    "channels-last": ProblemClass("Channels-last float32 layers", _channels_last_layer),
    "blocks": ProblemClass("Block maxima of rasters", _block_maxima),
    "filters": ProblemClass("Filters with stride 1", _filter),
    "backward": ProblemClass(
        "Float32 layers in both layouts", partial(_layer_in_either_layout, "float32"), Mode.TRAINING
    ),
    "backward-bf16": ProblemClass(
        "Bfloat16 layers in both layouts", partial(_layer_in_either_layout, "bfloat16"), Mode.TRAINING
    ),
}
