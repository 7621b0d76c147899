"""An argument parser whose errors are one line, with advice for common mistakes."""

import argparse
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from .._core.errors import Message
from .console import say
from .language import usage_error

_NEGATIVE = re.compile(r"-(\.?[0-9]|inf|nan)", re.IGNORECASE)


class Parser(argparse.ArgumentParser):
    _words: Sequence[str] = ()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._negative_number_matcher = _NEGATIVE  # Or -inf, -1e9 and -2,-1 would be taken for flags.

    def parse_known_args(self, args: Iterable[str] | None = None, namespace: Any = None) -> tuple[Any, list[str]]:
        self._words = list(sys.argv[1:] if args is None else args)
        for word, following in zip(self._words, [*self._words[1:], ""], strict=False):
            flag, equals, _ = word.partition("=")
            is_switch = flag.startswith("--") and self.get_default(flag[2:].replace("-", "_")) is False
            # argparse would take the True of `--ceil-mode True` for the input's name.
            if is_switch and (equals or (following.lower() in ("true", "false") and not os.path.exists(following))):
                text = "{flag} takes no value; give it alone to turn it on, or leave it out"
                self.error(Message("takes_no_value", text, flag=flag))
        return super().parse_known_args(self._words, namespace)

    def error(self, message: str) -> NoReturn:
        say("error", usage_error(message, self.prog, self._words))
        raise SystemExit(2)
