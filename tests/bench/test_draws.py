from collections import Counter
from random import Random

import pytest

from benchmarks.draws import CLASSES, TYPE_WEIGHTS, draw, small_problem

MANY = 500


def spans(values, least, most):
    """They stay within the bounds, and come within a tenth of each."""
    values = list(values)
    return least <= min(values) <= 1.1 * least and 0.9 * most <= max(values) <= most


@pytest.mark.parametrize("name", CLASSES)
def test_a_seed_fixes_the_problems_whatever_their_count(name):
    assert draw(name, 1, 10) == draw(name, 1, 20)[:10] != draw(name, 2, 10)


@pytest.mark.parametrize("name", CLASSES)
def test_every_problem_can_be_run(name):
    assert all(row.has(CLASSES[name].mode) and not row.pooling.has_empty_window for row in draw(name, 0, MANY))


@pytest.mark.parametrize(
    ("name", "types", "channels_last"),
    [
        ("planar", set(TYPE_WEIGHTS), {False}),
        ("channels-last", {"float32"}, {True}),
        ("backward", {"float32"}, {False, True}),
    ],
)
def test_layers_span_their_ranges(name, types, channels_last):
    rows = draw(name, 0, MANY)
    assert spans((row.input_bytes for row in rows), 500_000, 16_000_000)
    assert spans((row.shape[1] for row in rows), 3, 256)
    assert spans((side for row in rows for side in row.shape[2:]), 12, 200)
    assert {(*row.kernel_size, *row.padding) for row in rows} == {(k, p) for k in (2, 3, 4, 5) for p in (0, k // 2)}
    assert {row.stride[0] for row in rows} == {1, 2, 3, 4}
    assert 0 < sum(row.stride > row.kernel_size for row in rows) < MANY / 10
    assert {row.channels_last for row in rows} == channels_last
    by_type = Counter(row.dtype for row in rows)
    assert (set(by_type), by_type.most_common(1)[0][0]) == (types, "float32")


def test_blocks_tile_their_rasters():
    rows = draw("blocks", 0, MANY)
    assert all(row.kernel_size == row.stride for row in rows)
    assert spans((row.kernel_size[0] for row in rows), 5, 50)
    assert spans((side for row in rows for side in row.shape[2:]), 500, 3000)
    assert {row.dtype for row in rows} == {"float32", "uint8", "int16"}


def test_filters_keep_their_images_size():
    rows = draw("filters", 0, MANY)
    assert all(row.pooling.output_shape == row.shape for row in rows)
    assert spans((row.kernel_size[0] for row in rows), 5, 25)
    assert spans((side for row in rows for side in row.shape[2:]), 300, 1500)
    assert {row.dtype for row in rows} == {"float32", "uint8"}


def test_small_problems_seldom_repeat():
    random = Random(0)
    rows = [small_problem(random) for _ in range(MANY)]
    assert len(set(rows)) == MANY
    assert not any(row.pooling.has_empty_window for row in rows)
    assert len({(row.channels_last, row.transposed) for row in rows}) == 3
