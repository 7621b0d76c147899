"""Translates text into the reader's language. Each language has a file of phrases in `locales`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files

from .._core.errors import Message, PoolingError, brief

LANGUAGES = ("en", "zh")

# A language tag as a browser or a locale spells it: zh-Hans-CN, en_GB.UTF-8.
_TAG = re.compile(r"(?P<language>[a-z]+)([-_][a-z0-9]{1,8})*(\.[a-z0-9-]+)?")


class Words:
    """The phrases of one language. `words("index", index=7)` fills one in."""

    def __init__(self, lang: str) -> None:
        if not isinstance(lang, str):
            raise TypeError(f"lang must be 'en' or 'zh', not {brief(lang)}")
        tag = _TAG.fullmatch(lang.lower())
        if tag is None or tag["language"] not in LANGUAGES:
            raise PoolingError(f"lang={brief(lang)} is unknown; use 'en' for English or 'zh' for Chinese")
        self.lang = tag["language"]
        self.phrases = _phrases(self.lang)

    def __call__(self, key: str, /, **values: object) -> str:
        return Message(key, self.phrases[key], **values)

    def translate(self, text: str) -> str:
        """Translate a `Message` by its key. Plain text stays as it is, and so does a message whose reason is plain."""
        if self.lang == "en" or not isinstance(text, Message) or text.key not in self.phrases:
            return text
        values = {name: self.translate(value) for name, value in text.values.items()}
        if "reason" in values and values["reason"] is text.values["reason"]:
            return text
        return self(text.key, **values)

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (PoolingError, TypeError, ImportError) as error:
            if (message := self.translate(str(error))) == str(error):
                raise
            raise type(error)(message) from None


@cache
def _phrases(lang: str) -> dict[str, str]:
    import tomllib  # Commands that print no phrase should not wait for this import.

    return tomllib.loads((files(__package__) / "locales" / f"{lang}.toml").read_text(encoding="utf-8"))
