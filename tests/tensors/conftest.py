import pytest

from maxpool._cpu.runtime.launcher import Launcher


@pytest.fixture
def runs(monkeypatch):
    """The kernels that have run to their end since the test began."""
    kernels, run = [], Launcher.run

    def spy(launcher, *arguments):
        if has_finished := run(launcher, *arguments):
            kernels.append(launcher.kernel)
        return has_finished

    monkeypatch.setattr(Launcher, "run", spy)
    return kernels
