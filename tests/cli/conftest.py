import subprocess
import sys
import tempfile
from typing import NamedTuple

import pytest

from maxpool._arrays import slabs
from maxpool._cli import formats, main
from maxpool._cli.formats import arrays


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return [line.split() for line in self.out.splitlines()]

    @property
    def error(self):
        """The one line of a refusal."""
        assert self.status != 0
        assert self.out == ""
        [line] = self.err.splitlines()
        assert line.startswith("maxpool: error: ")
        return line


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def maxpool(capfd, monkeypatch):
    """Runs a command line in this process."""

    def run(line, stdin=b""):
        with tempfile.TemporaryFile("w+") as redirected:
            redirected.buffer.write(stdin)
            redirected.seek(0)
            monkeypatch.setattr(sys, "stdin", redirected)
            status = main(line.split() if isinstance(line, str) else line)
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture
def without(monkeypatch):
    """Makes a library look as if it were not installed."""
    importers = {"PIL": "images", "tifffile": "tiff", "imagecodecs": "tiff", "rasterio": "gdal"}

    def uninstall(library):
        for name in [name for name in sys.modules if name.startswith(f"{formats.__name__}.{importers[library]}")]:
            monkeypatch.delitem(sys.modules, name)
        monkeypatch.delattr(formats, importers[library], raising=False)
        monkeypatch.setitem(sys.modules, library, None)

    return uninstall


@pytest.fixture
def _small_slabs(monkeypatch):
    monkeypatch.setattr(slabs, "SLAB_CELLS", 60)
    monkeypatch.setattr(slabs, "SHORTEST_RUN_BYTES", 1)
    monkeypatch.setattr(arrays, "SPARE_BYTES", 16)


@pytest.fixture
def start():
    """Starts a command line in a process of its own."""
    processes = []

    def start(line, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen([sys.executable, "-m", "maxpool", *line.split()], **pipes | options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
