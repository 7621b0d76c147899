"""Every function against the installed SciPy, and the cases in which ours does better."""

import inspect
import signal
import tracemalloc
import warnings
from fractions import Fraction

import numpy as np
import pytest

import maxpool
from maxpool import PoolingError, ndimage
from maxpool._ndimage import arrays, native
from tests.ndimage.loop import MODES, drawn_footprint, drawn_origin, drawn_shape, drawn_view, plain_filter
from tests.support import BFLOAT16, DTYPES, FLOATS, INTEGERS, assert_same_bits, awkward, run_python

scipy = pytest.importorskip("scipy.ndimage")

FUNCTIONS = sorted(set(ndimage.__all__) - {"disk", "ball"})
BINARY = [name for name in FUNCTIONS if name.startswith("binary")]
GREY = [name for name in FUNCTIONS if name not in BINARY and not name.endswith("1d")]
inf = np.inf


@pytest.fixture
def composed(monkeypatch):
    """Ever new layouts would each compile a kernel. Those have tests of their own."""
    monkeypatch.setattr(native, "can_compile", lambda: False)
    native._bind.cache_clear()
    yield
    native._bind.cache_clear()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signatures(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters.values() for module in (ndimage, scipy))
    extra = [] if name in BINARY else [("nodata", inspect.Parameter.KEYWORD_ONLY, None)]
    assert [(p.name, p.kind, p.default) for p in ours] == [(p.name, p.kind, p.default) for p in theirs] + extra


def compare_grey(name, rng, dtype, shape):
    cells = drawn_view(rng, rng.integers(0, 50, shape).astype(dtype))
    axes = sorted(rng.permutation(cells.ndim)[: rng.integers(1, cells.ndim + 1)].tolist())
    footprint = drawn_footprint(rng, len(axes))
    arguments = {"mode": str(rng.choice(MODES)), "cval": 7, "origin": drawn_origin(rng, footprint), "axes": axes}
    # SciPy's own border is wrong beyond a few turns.
    if any(size > 4 * shape[axis] for size, axis in zip(footprint.shape, axes, strict=True)):
        arguments["mode"] = "constant"
    if rng.random() < 0.3:
        arguments |= {"size": footprint.shape, "mode": rng.choice(MODES, len(axes)).tolist()}
    else:
        arguments["footprint"] = footprint
    before, expected = cells.copy(), getattr(scipy, name)(cells.astype(float), **arguments)
    expected = expected.clip(0 if cells.dtype.kind == "u" else -inf).astype(dtype)
    assert_same_bits(getattr(ndimage, name)(cells, **arguments), expected)
    assert_same_bits(cells, before)


@pytest.mark.parametrize("name", GREY)
def test_grey_functions_on_the_kernels(name):
    rng = np.random.default_rng(GREY.index(name))
    for _ in range(4):
        compare_grey(name, rng, np.uint8, (9, 70))


@pytest.mark.parametrize("name", GREY)
def test_grey_functions(name, composed):
    rng = np.random.default_rng(GREY.index(name))
    for _ in range(40):
        dtype = rng.choice([*INTEGERS, np.dtype("float32"), np.dtype("float64")])
        compare_grey(name, rng, dtype, drawn_shape(rng, rng.integers(1, 5)))


def test_boxes_in_every_mode():
    """Every origin of every size, down to windows that are larger than the input."""
    cells = np.random.default_rng(0).integers(0, 99, (6, 40)).astype(np.int16)
    for mode in MODES:
        for size in (2, 3, 6, 7, 15, 40):
            for origin in range(-(size // 2), (size + 1) // 2):
                for name in ("maximum_filter1d", "minimum_filter1d"):
                    arguments = cells, size, 0, None, mode, 50, origin
                    assert_same_bits(getattr(ndimage, name)(*arguments), getattr(scipy, name)(*arguments))
    for modes in [(one, other) for one in MODES for other in MODES]:
        arguments = {"size": (4, 5), "mode": modes, "cval": 90, "origin": (-2, 1)}
        assert_same_bits(ndimage.maximum_filter(cells, **arguments), scipy.maximum_filter(cells, **arguments))


@pytest.mark.parametrize("name", BINARY)
def test_binary_functions(name, composed):
    rng = np.random.default_rng(BINARY.index(name))
    for _ in range(80):
        shape = drawn_shape(rng, rng.integers(1, 4))
        cells = drawn_view(rng, (rng.random(shape) < rng.choice([0.03, 0.5, 0.95])).astype(rng.choice(["?", "f4"])))
        structure = [None, np.ones(rng.integers(1, 4, len(shape))), drawn_footprint(rng, len(shape))][rng.integers(3)]
        origin = 0 if structure is None else drawn_origin(rng, structure)
        iterations = int(rng.choice([1, 1, 2, 5, 30, 70, 0]))
        if not iterations and structure is not None:
            structure[tuple(np.array(structure.shape) // 2 + origin)] = True
        mask = rng.random(shape) < 0.8 if rng.random() < 0.4 else None
        arguments = {"iterations": iterations, "mask": mask, "border_value": int(rng.integers(2)), "origin": origin}
        expected = getattr(scipy, name)(cells, structure, brute_force=True, **arguments)
        assert_same_bits(getattr(ndimage, name)(cells, structure, **arguments), expected)


@pytest.mark.parametrize("name", ["binary_dilation", "binary_erosion"])
@pytest.mark.parametrize("iterations", [50, 150, -1])
def test_a_mask_that_grows_far(name, iterations):
    rng, is_erosion = np.random.default_rng(0), name == "binary_erosion"
    cells, mask = (rng.random((150, 260)) < 1e-4) ^ is_erosion, rng.random((150, 260)) < 0.7
    for structure, origin, way in ((None, 0, None), (None, 0, mask), ([[1, 1, 0, 1], [0, 1, 1, 0]], (0, -1), mask)):
        arguments = cells, structure, iterations, way, None, is_erosion, origin
        assert_same_bits(getattr(ndimage, name)(*arguments), getattr(scipy, name)(*arguments, brute_force=True))


def test_a_front_that_winds_far_takes_few_filters(monkeypatch):
    way, seed, calls = np.zeros((99, 40), bool), np.zeros((99, 40), bool), []
    way[::2] = way[1::4, -1] = way[3::4, 0] = seed[0, 0] = True
    monkeypatch.setattr(arrays, "filter_array", lambda *given: calls.append(1) or native.filter_array(*given))
    assert_same_bits(ndimage.binary_dilation(seed, iterations=0, mask=way), way)
    assert ndimage.binary_dilation(seed, iterations=1000, mask=way).sum() == 1001
    assert len(calls) < 5


def test_differences_of_many_bands():
    cells = np.random.default_rng(0).integers(-30000, 30000, (400, 500), np.int16).T
    expected = scipy.morphological_gradient(cells.astype(int), 3).clip(None, 32767).astype(np.int16)
    assert_same_bits(ndimage.morphological_gradient(cells, 3), expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_awkward_values_and_gaps_against_the_loop(dtype, composed):
    rng = np.random.default_rng(DTYPES.index(dtype))
    for _ in range(12):
        cells = awkward(drawn_shape(rng, rng.integers(1, 4)), dtype, rng)
        footprint, modes = drawn_footprint(rng, cells.ndim), rng.choice(MODES, cells.ndim).tolist()
        origin, is_minimum, nodata = drawn_origin(rng, footprint), rng.random() < 0.5, rng.choice([None, 0])
        function = ndimage.minimum_filter if is_minimum else ndimage.maximum_filter
        with np.errstate(invalid="ignore"):
            gaps = None if nodata is None else (cells == 0) | (cells != cells)
            result = function(cells, None, footprint, None, modes, 1, origin, nodata=nodata)
        expected = plain_filter(cells, footprint, modes, 1, origin, is_minimum, gaps)[0]
        assert_same_bits(result, expected)


def array(cells, dtype=np.int64):
    return np.array(cells, dtype)


@pytest.mark.parametrize(
    ("name", "cells", "arguments", "expected"),
    [
        ("black_tophat", array([5] * 4, "u1"), {"mode": "constant"}, array([0] * 4, "u1")),
        ("morphological_gradient", array([-20000, 20000, 0], "i2"), {}, array([32767, 32767, 20000], "i2")),
        ("morphological_gradient", array([-20000, 20000], "i2"), {"output": np.int32}, array([40000] * 2, "i4")),
        ("morphological_gradient", array([0, 0, 1, 1, 1], "?"), {}, array([0, 1, 1, 0, 0], "?")),
        ("morphological_gradient", array([250, 260], "i2"), {"output": "u1"}, array([10, 10], "u1")),
        ("white_tophat", array([2**62, 2**62 + 1, 2**62]), {"output": float}, array([0, 1, 0], float)),
        ("white_tophat", array([1, 9, 1, 7, 1], "u1"), {"nodata": 7}, array([0, 8, 0, np.nan, 0], "f4")),
        ("white_tophat", array([1, 9, 1, 8], "f8"), {"nodata": 8}, array([0, 8, 0, np.nan], "f8")),
        ("minimum_filter", array([7, 3, 9, 5], "u1"), {"footprint": [1, 0, 1], "mode": "constant", "cval": inf},
         array([3, 7, 3, 9], "u1")),
        ("maximum_filter", array([7, 3, 0], "u1"), {"mode": "constant", "cval": -1}, array([7, 7, 3], "u1")),
        ("maximum_filter", array([7, 3, 0], "u1"), {"mode": "constant", "cval": 300.5, "output": "f4"},
         array([300.5, 7, 300.5], "f4")),
        ("maximum_filter", array([1, 9, 2, 9], "u1"), {"footprint": [1, 0, 1], "nodata": 9, "mode": "constant",
         "cval": -1}, array([9, 9, 9, 9], "u1")),
        ("maximum_filter", array([2**64 - 2, 0], "u8"), {"mode": "constant", "cval": 2**64 - 3},
         array([2**64 - 2] * 2, "u8")),
        ("maximum_filter", array([1, np.nan, 3, 2], "f2"), {}, array([np.nan, np.nan, np.nan, 3], "f2")),
        ("maximum_filter", array([1, 5, 3], ">i4"), {"footprint": [1, 0, 1]}, array([5, 3, 5], "i4")),
        ("maximum_filter", array([[0], [1], [0]]), {"footprint": [[1, 0, 1]], "axes": (1, 0)}, array([[1], [0], [1]])),
        ("maximum_filter", array([1, 5, 3]), {"size": 10**12, "mode": "wrap"}, array([5, 5, 5])),
        ("maximum_filter", array([[1, 5, 3]]), {"size": (1, 3.0), "origin": 1}, array([[5, 5, 5]])),
        ("maximum_filter", array(4), {}, array(4)),
        ("white_tophat", array(4), {}, array(0)),
        ("grey_opening", np.zeros((0, 3)), {}, np.zeros((0, 3))),
        ("grey_dilation", array([1, 5, 3]), {"size": None, "structure": [0, 0]}, array([5, 5, 3])),
        ("binary_closing", array([1, 1, 0, 1, 0, 0, 0]), {}, array([0, 1, 1, 1, 0, 0, 0], "?")),
        ("binary_dilation", array([0, 1, 0]), {"mask": [256, 0, 0.5], "output": "u1"}, array([1, 1, 1], "u1")),
        ("binary_dilation", array([0, 1, 0]), {"structure": [1, 0, 1], "iterations": 10**18 + 1},
         array([1, 0, 1], "?")),
        ("binary_erosion", array([0, 1, 0]), {"structure": [0, 0, 0]}, array([1, 1, 1], "?")),
    ],
)  # fmt: skip
def test_cases(name, cells, arguments, expected):
    size = {} if name in BINARY or "footprint" in arguments else {"size": 3}
    assert_same_bits(getattr(ndimage, name)(cells, **size | arguments), expected, any_nan=True)


def test_a_footprint_larger_than_a_plane_reads_only_that_plane():
    stack = np.ones((3, 2, 9))
    stack[1] = 0
    assert not ndimage.maximum_filter(stack[1], footprint=ndimage.disk(8)).any()


@pytest.mark.parametrize("output", [*INTEGERS, np.dtype("float64")], ids=str)
def test_differences_are_exact_or_saturate(output, composed):
    rng, arguments = np.random.default_rng(0), {"footprint": [1, 0, 0], "mode": "wrap"}
    for dtype in INTEGERS:
        cells = awkward((40,), dtype, rng)
        exact = np.roll(cells, -1).astype(object) - np.roll(cells, 1).astype(object)
        exact = exact if output.kind == "f" else exact.clip(np.iinfo(output).min, np.iinfo(output).max)
        assert_same_bits(ndimage.morphological_gradient(cells, output=output, **arguments), exact.astype(output))


@pytest.mark.parametrize("name", GREY + BINARY)
def test_the_output_may_overlap_the_input_or_the_mask(name):
    function, rng = getattr(ndimage, name), np.random.default_rng(0)
    for window in (np.ones((3, 3)), ndimage.disk(2)):
        for rows in (slice(0, 9), slice(1, 10), slice(9, 0, -1)):
            memory = (rng.random((10, 70)) < 0.8).astype(bool if name in BINARY else np.uint8)
            cells, output = memory[:9], memory[rows]
            arguments = {"structure": window, "mask": memory[1:]} if name in BINARY else {"footprint": window}
            expected = function(cells, **arguments)
            assert function(cells, output=output, **arguments) is output
            assert_same_bits(output, expected)


def test_an_infinite_border_is_opencvs():
    cv2 = pytest.importorskip("cv2")
    photo = np.random.default_rng(0).integers(0, 256, (9, 30, 3), np.uint8)
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (8, 5))
    window = {"footprint": kernel, "mode": "constant", "axes": (0, 1)}
    assert_same_bits(ndimage.maximum_filter(photo, cval=-inf, **window), cv2.dilate(photo, kernel))
    assert_same_bits(ndimage.minimum_filter(photo, cval=inf, **window), cv2.erode(photo, kernel))


def test_whatever_scipy_takes_for_an_array():
    pandas, pictures = pytest.importorskip("pandas"), pytest.importorskip("PIL.Image")
    for input in (pandas.Series([1.0, 5, 2, 0]), pictures.fromarray(np.eye(4, dtype="u1")), range(5)):
        assert_same_bits(ndimage.maximum_filter(input, 3), scipy.maximum_filter(input, 3))


def test_a_changed_footprint_is_not_mistaken_for_the_last():
    footprint, cells = np.array([1, 1, 0]), np.arange(4)
    assert ndimage.maximum_filter(cells, footprint=footprint).tolist() == [0, 1, 2, 3]
    footprint[:] = 0, 1, 1
    assert ndimage.maximum_filter(cells, footprint=footprint).tolist() == [1, 2, 3, 3]


def test_a_size_beside_a_footprint_warns_at_the_caller():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ndimage.grey_opening([1, 2, 3], 3, [1])
    assert [(str(each.message), each.filename) for each in caught] == [
        ("ignoring size because footprint is set", __file__)
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("maximum_filter", {}, "give size="),
        ("maximum_filter", {"size": 0}, "size=0"),
        ("maximum_filter", {"size": 2.5}, "size takes whole numbers"),
        ("maximum_filter", {"size": "3"}, "size takes real numbers"),
        ("maximum_filter", {"size": (3, 3, 3)}, "size=.* has 3 entries"),
        ("maximum_filter", {"size": np.ones((2, 2))}, "size has 2 axes.* footprint="),
        ("maximum_filter1d", {"size": 3, "axis": 2}, "axis"),
        ("maximum_filter", {"size": 3, "axes": (0, -2)}, "axes must be unique"),
        ("maximum_filter", {"size": 3, "axes": 1.5}, "axes takes integers"),
        ("maximum_filter", {"size": 3, "origin": 2}, "origin=2.* use -1 to 1"),
        ("maximum_filter", {"size": 3, "mode": "edge"}, "mode='edge'"),
        ("maximum_filter", {"size": 3, "mode": "constant", "cval": 256}, "cval=256 could win"),
        ("maximum_filter", {"size": 3, "mode": "constant", "cval": Fraction(1, 2)}, "cval=0.5 could win"),
        ("minimum_filter", {"size": 3, "mode": "constant", "cval": np.nan}, "cval=nan could win"),
        ("grey_opening", {"size": 3, "mode": "constant", "cval": inf}, "cval=inf could win the maximum"),
        ("maximum_filter", {"footprint": [[1, 0, 0]], "mode": "constant", "cval": -1}, "cval is the result"),
        ("maximum_filter", {"size": 3, "cval": 1j}, "cval takes"),
        ("maximum_filter", {"footprint": [1, 1]}, r"footprint.ndim \(1\)"),
        ("maximum_filter", {"footprint": [[0]]}, "footprint is all zeros"),
        ("maximum_filter", {"footprint": [[]]}, "footprint must not be empty"),
        ("maximum_filter", {"footprint": [[1], [1, 1]]}, "footprint is ragged"),
        ("maximum_filter", {"footprint": "disk"}, "footprint must be an array"),
        ("grey_dilation", {"structure": ndimage.disk(1)}, "not flat.* footprint=.* scipy"),
        ("maximum_filter", {"size": 3, "output": np.empty(3)}, "output has the shape"),
        ("maximum_filter", {"size": 3, "output": np.broadcast_to(0, (3, 4))}, "output is read-only"),
        ("maximum_filter", {"size": 3, "output": complex}, "output must be"),
        ("maximum_filter", {"size": 3, "nodata": -1}, "nodata=-1"),
        ("maximum_filter", {"size": 3, "nodata": "none"}, "nodata takes"),
        ("maximum_filter", {"size": 3, "nodata": 255, "output": np.int8}, "output holds int8"),
        ("white_tophat", {"size": 3, "nodata": 255, "output": int}, "output holds int64"),
        ("maximum_filter", {"size": 3, "input": np.ones(3, complex)}, "input holds complex"),
        ("binary_erosion", {"iterations": 1.5}, "iterations takes integers"),
        ("binary_erosion", {"mask": [1]}, "mask has the shape"),
        ("binary_erosion", {"structure": [1]}, "structure.ndim"),
        ("binary_dilation", {"input": [0, 1, 0], "structure": [1, 0, 1], "iterations": 0}, "iterations.* circle"),
    ],
)
def test_refusals(name, arguments, words):
    with pytest.raises(PoolingError, match=words):
        getattr(ndimage, name)(**{"input": np.ones((3, 4), np.uint8)} | arguments)


def test_pooling_points_here():
    for arguments in ({"kernel_size": ndimage.disk(1)}, {"kernel_size": 3, "padding": "wrap"}):
        with pytest.raises(PoolingError, match="maxpool.ndimage"):
            maxpool.max_pool2d(np.ones((5, 5)), **arguments)


def test_disks_and_balls():
    assert [int(ndimage.disk(radius).sum()) for radius in (0, 1, 2, 3, 10, 1.5)] == [1, 5, 13, 29, 317, 4]
    assert [int(ndimage.ball(radius).sum()) for radius in (0, 1, 2, 4)] == [1, 7, 33, 257]
    assert_same_bits(ndimage.ball(3)[3], ndimage.disk(3))
    assert_same_bits(ndimage.disk(1), scipy.generate_binary_structure(2, 1))
    for radius in (-1, 1.2, np.nan, 10**9, "3"):
        with pytest.raises(PoolingError, match="radius"):
            ndimage.ball(radius)


@pytest.mark.parametrize("dtype", [np.dtype("float16"), BFLOAT16], ids=str)
def test_differences_of_halves(dtype, composed):
    assert dtype in FLOATS
    assert_same_bits(ndimage.white_tophat(array([1, 3.5, 1], dtype), 3), array([0, 2.5, 0], dtype))


@pytest.mark.parametrize(
    "arguments", [{"footprint": ndimage.disk(9)}, {"size": 9, "mode": "wrap"}], ids=["disk", "box"]
)
def test_no_padded_copy(arguments):
    cells = np.zeros((3000, 4000), np.uint8)
    output = ndimage.maximum_filter(cells, **arguments)
    tracemalloc.start()
    ndimage.maximum_filter(cells, output=output, **arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cells.nbytes / 10


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_import_is_lazy_and_ctrl_c_stops_a_long_filter():
    """Left alone, the filter would take minutes."""
    run_python(
        """
        import signal, sys, time, numpy as np, maxpool

        assert not [name for name in sys.modules if "ndimage" in name or "footprint" in name]
        footprint = np.random.default_rng(0).random((150, 150)) < 0.5
        cells, started = np.broadcast_to(np.zeros(8000), (10000, 8000)), maxpool._cpu.runtime.queue.WorkQueue.__init__

        def interrupt_soon(*arguments):
            started(*arguments)
            signal.setitimer(signal.ITIMER_REAL, 0.1)

        maxpool._cpu.runtime.queue.WorkQueue.__init__ = interrupt_soon
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        start = time.process_time()
        try:
            maxpool.ndimage.maximum_filter(cells, footprint=footprint)
        except KeyboardInterrupt:
            assert time.process_time() - start < 10 and "scipy" not in sys.modules
        else:
            raise AssertionError("it was not stopped")
        """
    )
