"""`maxpool run` does what `python` does, and adds one line."""

import subprocess
import sys
import textwrap

import pytest

from maxpool._cli import main

SURROUNDINGS = """
import pickle, signal, sys, warnings
class Own: pass
print(__name__, __file__, __spec__ and __spec__.name, sys.argv, sys.path[0], sorted(globals()))
print(type(pickle.loads(pickle.dumps(Own()))), signal.getsignal(signal.SIGTERM), sys.stdout.errors, input())
warnings.warn("mine")
"""
NO_TORCH = "maxpool: note: 0 pooling calls taken, 0 left to torch; the program did not import torch\n"


def python(folder, *words):
    done = subprocess.run([sys.executable, *words], cwd=folder, input="typed\n", capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (SURROUNDINGS, ["app/__main__.py", "-h", "--", "-m", "--ceil-mode", "True"]),
        (SURROUNDINGS + "raise SystemExit(7)", ["-mapp", "--version"]),
        (SURROUNDINGS, ["app", "1"]),
        ("def fail(): raise ImportError('mine')\nfail()", ["app/__main__.py"]),
        ("raise KeyboardInterrupt", ["-m", "app"]),
        ("1 +", ["app/__main__.py"]),
        ("", ["-m", "missing"]),
    ],
    ids=["script", "module", "folder", "error", "interrupt", "syntax", "no module"],
)
def test_a_program_runs_and_ends_as_under_python(source, words, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "__main__.py").write_text(source)
    status, output, errors = python(tmp_path, *words)
    assert python(tmp_path, "-m", "maxpool", "run", *words) == (status, output, errors + NO_TORCH)


def test_a_missing_script(tmp_path):
    status, _, errors = python(tmp_path, "-m", "maxpool", "run", "missing.py")
    assert (status, len(errors.splitlines())) == (2, 1)
    assert "can't open file" in errors
    assert "missing.py': [Errno 2]" in errors


def test_the_patch_begins_when_torch_is_imported_and_the_last_line_counts(tmp_path):
    pytest.importorskip("torch")
    program = """
        import os, sys
        assert "torch" not in sys.modules
        import torch
        for transform in (lambda pool: pool, torch.no_grad(), torch.func.grad):
            transform(lambda x: torch.max_pool2d(x, 2).sum())(torch.ones(1, 4, 4))
        if hasattr(os, "fork") and os.fork():
            os.wait()
        sys.exit(3)
    """
    (tmp_path / "train.py").write_text(textwrap.dedent(program))
    line = "maxpool: note: 2 pooling calls taken, 1 left to torch (torch.func 1)\n"
    assert python(tmp_path, "-W", "ignore", "-m", "maxpool", "run", "train.py") == (3, "", line)


@pytest.mark.parametrize(("words", "status"), [([], 2), (["-m"], 2), (["-u", "train.py"], 2), (["--", "train.py"], 1)])
def test_no_program_first_is_one_line(words, status, capsys):
    assert main(["run", *words]) == status
    assert len(capsys.readouterr().err.splitlines()) == 1
