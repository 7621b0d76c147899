"""The tuning tool, and the benchmark's other commit."""

import subprocess

import pytest

from benchmarks import earlier, tune


def test_a_problem_shows_each_plan_beside_its_cost(capsys):
    tune.main(
        ["2x16x40x40", "-k", "3", "-s", "2", "--mode", "training", "--effort", "0.01", "--set", "strip_bytes=512"]
    )
    text = capsys.readouterr().out
    for words in (
        "2x16x40x40 k3 s2: the choice",
        "k3 s2, backward: the choice",
        ". Sliding(",
        ". PlanarBackward(",
        "Of 2,",
    ):
        assert words in text


def test_the_choice_s_assembly_is_printed(capsys):
    tune.main(["2x3x8x8", "--effort", "0.01", "--assembly"])
    assert "FUNCTION:" in capsys.readouterr().out


def test_the_loss_is_the_cheapest_plan_s_time_over_the_quickest():
    assert tune.Contest("", [tune.Timed(None, 3.0), tune.Timed(None, 2.0), tune.Timed(None, 4.0)]).loss == 1.5


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["2x3x4x4", "-k", "5"], "does not fit"), (["planar", "--set", "speed=1"], "speed"), (["plain"], "plain")],
)
def test_misuse_is_named(words, cause, capsys):
    with pytest.raises(SystemExit):
        tune.main(words)
    assert cause in capsys.readouterr().err


def test_another_commit_is_unpacked_under_its_own_name(tmp_path):
    if subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True).returncode:
        pytest.skip("not a clone")
    assert (earlier.unpack("HEAD", tmp_path) / earlier.PACKAGE / "_cpu" / "__init__.py").exists()
    with pytest.raises(ValueError, match="no-such-commit"):
        earlier.unpack("no-such-commit", tmp_path)
