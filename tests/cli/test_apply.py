import errno
import os
import signal
from pathlib import Path

import numpy as np
import pytest

from maxpool._cli.apply import pool_slab
from maxpool._cli.formats import outputs
from tests.support import TUTORIAL


@pytest.fixture(autouse=True)
def _tutorial_file(_scratch_folder):
    np.savetxt("T.CSV", TUTORIAL, fmt="%d", delimiter=",")


@pytest.fixture
def old_files():
    """Checks that the test leaves the folder as it was."""
    Path("values.npy").write_text("old values")
    Path("indices.csv").write_text("old indices")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    return lambda: {path: path.read_bytes() for path in Path().iterdir()} == before


BOTH = "apply T.CSV -k 3 -o values.npy --indices indices.csv"


def test_the_tutorial(maxpool):
    assert maxpool("apply T.CSV -k 3 --ceil-mode") == (0, "2 3\n5 1\n", "")
    assert maxpool("apply - -k 3 -o -", Path("T.CSV").read_bytes()) == (0, "2\n", "")


@pytest.mark.parametrize(
    ("name", "text"), [("out.csv", "1,3\n15,18\n"), ("out.TSV", "1\t3\n15\t18\n"), ("out.txt", " 1  3\n15 18\n")]
)
def test_indices_are_saved_while_the_values_are_printed(maxpool, name, text):
    assert maxpool(f"apply T.CSV -k 3 --ceil-mode --indices {name}") == (0, "2 3\n5 1\n", "")
    assert Path(name).read_text() == text


def test_a_printed_tensor_keeps_its_shape(maxpool):
    tensor = b"tensor([[[[1., 2.], [3., 4.]], [[5., 6.], [7., 10.]]]])"
    assert maxpool("apply - -k 1x2", tensor).out == "[[[[ 2.0]\n   [ 4.0]]\n\n  [[ 6.0]\n   [10.0]]]]\n"


def test_a_long_row_is_spelled_in_pieces(maxpool, monkeypatch):
    monkeypatch.setattr("maxpool._cli.formats.tables.writing.PIECE_CELLS", 2)
    assert maxpool("apply - -k 1 --indices out.csv", b"[[[1, 2, 3, 4, 50]]]").out == "[[[ 1  2  3  4 50]]]\n"
    assert Path("out.csv").read_text() == "0,1,2,3,4\n"


def test_axes_of_size_one_leave_a_table_with_a_note(maxpool):
    assert "1x1x1x2 result is stored as 1x2" in maxpool("apply - -k 1 -o out.csv", b"[[[[1, 2]]]]").err
    assert Path("out.csv").read_text() == "1,2\n"


def test_notes_go_to_standard_error(maxpool):
    note = "maxpool: note: standard input: skipped the heading on line 1: 'a;b'\n"
    assert maxpool("apply - -k 1x2", b"a;b\n1,5;2,5\n") == (0, "2.5\n", note)


def test_the_table_flags(maxpool):
    table = "1/2/3\nname/1.234/5\n".encode("cp037")
    flags = "--encoding cp037 --delimiter / --decimal comma --skip-rows 1 --skip-columns 1"
    assert maxpool(f"apply - -k 1 {flags}", table).rows == [["1234", "5"]]


@pytest.mark.parametrize("size", ["3x2", "3X2", "3×2", "3,2", "(3, 2)"])
def test_sizes_as_people_type_them(maxpool, size):
    assert maxpool(["apply", "T.CSV", "-k", size]).rows == [["2", "3"]]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("apply T.CSV", 2, "required: -k/--kernel-size"),
        ("apply T.CSV -k 2.5", 2, "'2.5' is not made of whole numbers"),
        ("apply T.CSV -k 3x", 2, "'3x' is not made of whole numbers"),
        ("apply T.CSV -k 3x3x3x3", 2, "has 4 numbers"),
        ("apply T.CSV -k 3x3x3", 1, "at least 3 axes"),
        ("apply T.CSV -k 3x3 --axes 0", 1, "--kernel-size 3x3 has 2 entries"),
        ("apply T.CSV -k 3 --axes 0,-2", 1, "--axes 0,-2 must name 2 different axes"),
        ("apply T.CSV -k 3 --axes 0,1,2,3", 2, "at most three"),
        ("apply T.CSV -k 3 --axes 0 --channel-axis 1", 1, "leave one of them out"),
        ("apply T.CSV -k 3 --nodata x", 2, "use one such as -9999, nan or none"),
        ("apply T.CSV -k 3 --nodata 1e999", 2, "no number that a cell can hold"),
        ("apply T.CSV -k 3 --nodata -0.5", 1, "--nodata -0.5 is not among the int64 values"),
        ("apply T.CSV -k 2 --encoding base64", 2, "not a text encoding"),
        ("apply T.CSV -k 2 --delimiter 5", 2, "cannot stand between cells"),
        ("apply T.CSV -k 2 --skip-rows -1", 2, "not a count"),
        ("apply T.CSV -k 0", 1, "--kernel-size 0 is out of range"),
        ("apply T.CSV -k 7", 1, "use --padding 1 or a smaller --kernel-size"),
        ("apply T.CSV -k 2 -p 2x1", 1, "--padding 2x1 is too much"),
        ("apply T.CSV -k 2 --channel-axis 4", 1, "--channel-axis 4 is not an axis"),
        ("apply T.CSV -k 2 --skip-columns 9", 1, "no column is left"),
        ("apply missing.csv -k 2", 1, f"missing.csv: {os.strerror(errno.ENOENT)}"),
        ("apply . -k 2", 1, ".: "),
        ("apply T.CSV -k 2 -o nowhere/out.csv", 1, f"out.csv: {os.strerror(errno.ENOENT)}"),
        ("apply T.CSV -k 2 -o out.xlsx", 1, "use .npy .csv"),
        ("apply T.CSV -k 2 -o out.npy --indices ./out.npy", 1, "both go to"),
        ("apply T.CSV -k 2 --indices -", 1, "both go to"),
        ("apply T.CSV -k 2 --indices out.jpg", 1, "JPEG would change the indices"),
    ],
)
def test_refusals(maxpool, line, status, message):
    outcome = maxpool(line)
    assert message in outcome.error
    assert outcome.status == status
    assert os.listdir() == ["T.CSV"]


def test_an_error_stays_on_one_line_whatever_the_file_is_called(maxpool):
    assert "a\\nb\\x1b.csv" in maxpool(["apply", "a\nb\x1b.csv", "-k", "2"]).error


def test_a_result_too_large_for_text(maxpool, monkeypatch):
    monkeypatch.setattr(outputs, "MOST_CELLS_AS_TEXT", 24)
    assert "at most 24 cells, and the result is 5x5; use -o with a .npy file" in maxpool("apply T.CSV -k 1").error


def test_the_output_may_be_the_input(maxpool):
    assert maxpool("apply T.CSV -k 3 --ceil-mode -o T.CSV").status == 0
    assert Path("T.CSV").read_text() == "2,3\n5,1\n"


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root may give a file away")
def test_a_file_that_is_replaced_keeps_its_owner_and_group(maxpool):
    os.chown("T.CSV", 1234, 5678)
    assert maxpool("apply T.CSV -k 3 -o T.CSV").status == 0
    assert (os.stat("T.CSV").st_uid, os.stat("T.CSV").st_gid) == (1234, 5678)


@pytest.mark.usefixtures("old_files")
def test_old_files_are_replaced_and_no_draft_is_left(maxpool):
    assert maxpool(BOTH).status == 0
    assert (np.load("values.npy").tolist(), Path("indices.csv").read_text()) == ([[2]], "1\n")
    assert sorted(os.listdir()) == ["T.CSV", "indices.csv", "values.npy"]


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt, 130), (MemoryError, 1)])
def test_a_failure_midway_leaves_the_old_files(maxpool, monkeypatch, old_files, failure, status):
    def failing(*_):
        raise failure

    monkeypatch.setattr("maxpool._cli.apply.pool_slab", failing)
    outcome = maxpool(BOTH)
    assert outcome.error
    assert outcome.status == status
    assert old_files()


@pytest.fixture(params=["SIGTERM", "SIGHUP"])
def termination(request):
    """A signal that is not ignored, even if the tests run under nohup."""
    number = getattr(signal, request.param, None) or pytest.skip("Windows has no SIGHUP")
    previous = signal.signal(number, signal.SIG_DFL)
    yield number
    signal.signal(number, previous)


def test_termination_leaves_the_old_files_even_if_it_comes_twice(maxpool, monkeypatch, old_files, termination):
    unlink = Path.unlink

    def signalled_again(draft):
        signal.raise_signal(termination)
        unlink(draft)

    monkeypatch.setattr("maxpool._cli.apply.pool_slab", lambda *_: signal.raise_signal(termination))
    monkeypatch.setattr(Path, "unlink", signalled_again)
    with pytest.raises(SystemExit, match=str(128 + termination)):
        maxpool(BOTH)
    assert old_files()
    assert signal.getsignal(termination) == signal.SIG_DFL


def test_an_ignored_signal_stays_ignored(maxpool, monkeypatch, termination):
    def signalled(*arguments):
        signal.raise_signal(termination)
        pool_slab(*arguments)

    signal.signal(termination, signal.SIG_IGN)
    monkeypatch.setattr("maxpool._cli.apply.pool_slab", signalled)
    assert maxpool("apply T.CSV -k 3") == (0, "2\n", "")


def test_refused_values_keep_the_indices_from_being_saved(maxpool, old_files):
    assert "cannot hold" in maxpool("apply - -k 1 -o out.png --indices indices.csv", b"-1").error
    assert old_files()


@pytest.mark.parametrize("indices", ["indices.csv", "new.csv"])
def test_indices_are_put_back_if_the_values_cannot_be_renamed(maxpool, monkeypatch, old_files, indices):
    replace = Path.replace

    def locked(draft, target):
        if target.name == "values.npy":
            raise PermissionError(errno.EACCES, "In use", str(draft), None, str(target))
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", locked)
    assert "values.npy: In use" in maxpool(f"apply T.CSV -k 3 -o values.npy --indices {indices}").error
    assert old_files()


@pytest.mark.usefixtures("old_files")
def test_no_signal_can_come_between_the_renames(maxpool, monkeypatch, termination):
    replace = Path.replace

    def interrupted(draft, target):
        replace(draft, target)
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(termination)

    monkeypatch.setattr(Path, "replace", interrupted)
    assert maxpool(BOTH).status == 0
    assert (np.load("values.npy").tolist(), Path("indices.csv").read_text()) == ([[2]], "1\n")
