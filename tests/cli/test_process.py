"""What shows only in a process of its own: pipes, consoles and signals."""

import os
import signal
import sys
from importlib.metadata import version

import numpy as np
import pytest

from maxpool._bench import command as bench

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX terminals and signals")


def test_help_and_version(maxpool):
    assert maxpool("--version") == (0, f"maxpool {version('maxpool')}\n", "")
    assert "maxpool explain -k 3" in maxpool("").err
    for command in ("apply", "explain", "shape", "bench"):
        outcome = maxpool(f"{command} --help")
        assert outcome.status == 0
        assert outcome.out.isascii()
        assert outcome.out.startswith(f"usage: maxpool {command}")


def test_bench_is_handed_over(maxpool, monkeypatch):
    monkeypatch.setattr(bench, "run", lambda arguments: print(arguments.command))
    assert maxpool("bench") == (0, "bench\n", "")


def test_a_npy_file_comes_through_a_pipe_and_no_extra_is_imported(start):
    np.save("in.npy", np.array([[1, 7], [3, 4]]))
    process = start("apply - -k 2", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    with open("in.npy", "rb") as file:
        out, imports = process.communicate(file.read())
    assert (process.returncode, out.split()) == (0, [b"7"])
    modules = {line.rpartition("|")[2].strip() for line in imports.decode().splitlines()}
    assert "numpy" in modules
    assert not modules & {"torch", "dask", "PIL", "rich", "tifffile", "rasterio"}


@pytest.mark.parametrize("line", ["apply - -k 1", "explain - -k 1"])
def test_a_closed_pipe_ends_it_quietly(start, line):
    process = start(line)
    process.stdout.close()
    process.stdin.write(b"1 2\n3 4\n")
    process.stdin.close()
    assert process.stderr.read() == b""
    assert process.wait() == 141


def test_output_is_utf8_whatever_the_locale(start):
    process = start("explain - -k 2 --lang zh", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    out, err = (data.decode() for data in process.communicate("标题\n1 2\n3 4\n".encode()))
    assert process.returncode == 0
    assert "窗口" in out
    assert "标题" in err


@posix_only
@pytest.mark.parametrize(("line", "work"), [("in.npy -o out.npy", b"Pooling"), ("in.npy more.npy -o small/", b"Files")])
def test_a_terminal_shows_progress(start, line, work):
    np.save("more.npy", np.zeros((4, 4)))
    np.save("in.npy", np.zeros((4, 4)))
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb"):
        process = start(f"apply {line} -k 2", stderr=terminal, env=os.environ | {"TERM": "xterm"})
        assert process.wait() == 0
        os.write(terminal, b"END")
        text = b""
        while not text.endswith(b"END"):
            text += shown.read(4096)
    assert b"100%" in text
    assert work in text


@posix_only
def test_ctrl_c_leaves_no_draft(start):
    process = start("apply - -k 2 -o out.npy", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    process.stdin.write(b"1 2\n" * 100_000)  # More than a pipe holds, so it returns once the command is reading.
    process.stdin.flush()
    assert len(os.listdir()) == 1
    process.send_signal(signal.SIGINT)
    assert process.communicate() == (b"", b"maxpool: error: interrupted\n")
    assert process.returncode == 130
    assert os.listdir() == []
