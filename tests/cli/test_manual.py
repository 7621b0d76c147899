"""The manual's sessions print what it says."""

import re
import shlex
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")
SESSIONS = re.findall(r"^\$ printf '(.*)' \| maxpool (.*)\n((?:[^$`].*\n)+)", MANUAL, re.MULTILINE)


@pytest.mark.parametrize(("typed", "line", "shown"), SESSIONS)
def test_a_session(maxpool, typed, line, shown):
    outcome = maxpool(shlex.split(line), typed.replace("\\n", "\n").encode())
    assert outcome.out + outcome.err == shown


def test_no_session_is_left_out():
    assert len(SESSIONS) == MANUAL.count("$ printf") > 0
