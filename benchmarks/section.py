"""What the sections share: their options, what they hand back, and a process of their own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import maxpool
from maxpool._bench.measure import Settings
from maxpool._bench.peers import Peer
from maxpool._cpu import limit_vector_bits, vector_bits

from .earlier import load

Answer = TypeVar("Answer")

WORST_SHOWN = 5
PATCHED = "patch()"


class Options(NamedTuple):
    """`effort` scales the time spent on each timing. `draws` is the number of problems in each class."""

    effort: float
    peers: Sequence[Peer]
    seed: int
    draws: int
    chart: Path | None
    earlier: Path | None = None
    """Where another commit's source lies, if one is to be timed too."""

    def settings(self, **fields: Any) -> Settings:
        """For a race on tensors, by default beside all the peers."""
        return Settings(self.peers, tensors=True, earlier=load(self.earlier))._replace(**fields)


class Finding(NamedTuple):
    """Markdown. The summary is short enough for a terminal; `rows` is the table of every row behind it."""

    title: str
    summary: str
    rows: str = ""

    def text(self, with_rows: bool) -> str:
        return paragraphs(f"### {self.title}", self.rows if with_rows else "", self.summary)


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def patched_if_named(name: str) -> AbstractContextManager[object]:
    """The context in which a contender races."""
    return maxpool.patch() if name == PATCHED else nullcontext()


def in_fresh_process(function: Callable[..., Answer], *arguments: Any) -> Answer:
    """So that the kernels compiled, the threads started and the heap left by one measurement do not colour the next.

    The new process keeps this one's vector width.
    """
    with ProcessPoolExecutor(1, get_context("spawn"), limit_vector_bits, (vector_bits(),)) as executor:
        return executor.submit(function, *arguments).result()
