"""Signal handlers that hold for one block."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

_TERMINATIONS = (signal.SIGTERM,) if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP)
_deferred: list[int] = []


def exiting_cleanly() -> AbstractContextManager[None]:
    """By default these signals end the process on the spot, and would leave a temporary file as large as the result."""
    _deferred.clear()
    return _handling(_exit, *_TERMINATIONS)


def uninterrupted() -> AbstractContextManager[None]:
    return _handling(lambda number, _: _deferred.append(number), signal.SIGINT, *_TERMINATIONS)


def raise_deferred() -> None:
    """Raise a signal that came during an uninterrupted block, as there is more work to stop."""
    if _deferred:
        signal.raise_signal(_deferred.pop())


def _exit(number: int, _: object) -> None:
    # A terminal that closes may hang up twice, and the second signal must not cut the clean-up short.
    for termination in _TERMINATIONS:
        signal.signal(termination, lambda *_: None)
    sys.exit(128 + number)  # What a shell reports for a process that the signal ended.


@contextmanager
def _handling(handler: Callable[..., None], *numbers: signal.Signals) -> Iterator[None]:
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # No other gets signals, or may set handlers.
            for number in numbers:
                restore.callback(signal.signal, number, previous := signal.getsignal(number))
                if previous != signal.SIG_IGN:  # As `nohup` leaves it.
                    signal.signal(number, handler)
        yield
