import os

import numpy as np
import pytest

VALUES = {
    "huge": "9" * 4000,
    "huger": "9" * 100_000,
    "many": "2," * 20_000 + "2",
    "long": "a" * 100_000,
    "words": "a b " * 20_000,
}
FLAGS = [
    *(f"apply in.npy -k 2 {flag}" for flag in ("-k", "-s", "-p", "-d", "--channel-axis", "-o", "--indices", "--")),
    *(f"apply in.npy -k 2 --{flag}" for flag in ("delimiter", "decimal", "encoding", "skip-rows", "skip-columns")),
    *(f"apply in.npy -k 2 --{flag}" for flag in ("axes", "nodata")),
    *(f"explain -k 2 {flag}" for flag in ("--plane", "--slice", "--lang", "-o")),
    "apply -k 2",
    "shape -k 2",
    "bench",
    "",
]
PADDED = "-k 2000000000 -s 1 -p 1999999999"


@pytest.mark.parametrize("line", FLAGS)
def test_an_absurd_value_gets_one_short_line(maxpool, line):
    np.save("in.npy", np.zeros((4, 4)))
    for value in VALUES.values():
        assert len(maxpool([*line.split(), value]).error) < 400
    assert os.listdir() == ["in.npy"]


def test_a_shortened_line_keeps_the_fault_and_the_way_out(maxpool):
    error = maxpool(["explain", "-k", VALUES["words"]]).error
    assert error.startswith("maxpool: error: argument -k/--kernel-size: 'a b a b")
    assert error.endswith("a b ' is not made of whole numbers, as 3 and 3x2 are (see maxpool explain --help)")


@pytest.mark.parametrize(
    ("shape", "line", "message"),
    [
        ((4, 4), f"apply in.npy {PADDED}", "at most 50,000,000 cells"),
        ((0, 4, 4), f"apply in.npy {PADDED}", "at most 50,000,000 cells"),
        ((4, 4), f"apply in.npy {PADDED} -o out.npy", "bytes are needed"),
        ((4, 4), f"apply in.npy {PADDED} -o out.png", "at most 700,000,000 cells"),
        ((4, 4), f"explain in.npy {PADDED}", "32x32"),
    ],
)
def test_an_absurd_result_is_refused(maxpool, shape, line, message):
    np.save("in.npy", np.zeros(shape))
    assert message in maxpool(line).error
