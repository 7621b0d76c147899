import os
import stat

import pytest

from maxpool._atomic import replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and pipes")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "result.npy"
    path.write_text("old")
    return path


def write(path, failure=None):
    with replacing(path) as draft:
        draft.write_text("new")
        if failure:
            raise failure


def test_the_old_file_stands_until_the_block_ends(old):
    with replacing(old) as draft:
        draft.write_text("new")
        assert (draft.suffix, old.read_text()) == (".npy", "old")
    assert old.read_text() == "new"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("name", ["result.npy", "another.npy"])
def test_a_failure_leaves_the_folder_as_it_was(old, name, failure):
    with pytest.raises(failure):
        write(old.with_name(name), failure)
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


def test_errors_name_the_users_path(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        write(tmp_path / "missing" / "a.svg")
    assert caught.value.filename == str(tmp_path / "missing" / "a.svg")
    with pytest.raises(IsADirectoryError):
        write(tmp_path)


def test_a_file_that_may_not_be_written_is_refused(old, monkeypatch):
    # A mode would not stop root.
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(PermissionError):
        write(old)
    assert old.read_text() == "old"


@posix
def test_modes_are_those_of_a_plain_write(old):
    write(old.with_name("fresh"))
    assert old.with_name("fresh").stat().st_mode == old.stat().st_mode
    old.chmod(0o640)
    write(old)
    assert stat.S_IMODE(old.stat().st_mode) == 0o640


@posix
def test_a_link_is_followed(old):
    link = old.with_name("link")
    link.symlink_to(old)
    write(link)
    assert link.is_symlink()
    assert old.read_text() == "new"


@posix
def test_a_pipe_is_written_in_place(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe)
        assert reader.read() == "new"
    assert pipe.is_fifo()
