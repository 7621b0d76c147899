"""Signal handlers that hold for one block."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def handling(handler: Callable[..., object], *numbers: signal.Signals) -> Iterator[None]:
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # No other gets signals, or may set handlers.
            for number in numbers:
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield
