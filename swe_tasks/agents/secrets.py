"""Keep a provider's keys out of all that a run writes or prints."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

_SECRET_NAME = re.compile(
    r"(key|token|secret|password|credentials?|authorization)(_id)?$", re.IGNORECASE
)
_SHORTEST = 6  # a shorter value is a placeholder, such as EMPTY, and may be any word
_HIDDEN = "[hidden]"


class Secrets:
    """The values that have a secret's name, and the passwords of addresses, in some settings."""

    def __init__(self, *settings: Mapping[str, object]) -> None:
        values = {value.strip() for value in _find(list(settings))}
        long_ones = [value for value in values if len(value) >= _SHORTEST]
        self._values = sorted(long_ones, key=len, reverse=True)  # one may hold another

    def hide(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, _HIDDEN)
        return text

    def hide_in(self, document: Any) -> Any:
        """A copy of a JSON document without the secrets."""
        if isinstance(document, str):
            return self.hide(document)
        if isinstance(document, list):
            return [self.hide_in(item) for item in document]
        if isinstance(document, dict):
            return {self.hide(key): self.hide_in(value) for key, value in document.items()}
        return document


def _find(settings: object, name: str = "") -> Iterator[str]:
    if isinstance(settings, Mapping):
        for key, value in settings.items():
            yield from _find(value, str(key))
    elif isinstance(settings, list):
        for item in settings:
            yield from _find(item, name)
    elif isinstance(settings, str):
        if _SECRET_NAME.search(name):
            yield settings
            yield settings.removeprefix("Bearer ")
        yield from _find_in_address(settings)


def _find_in_address(text: str) -> Iterator[str]:
    try:
        address = urlsplit(text)
    except ValueError:
        return
    password = address.password or address.username or ""
    yield password
    yield unquote(password)
    for name, value in parse_qsl(address.query if address.scheme else ""):
        if _SECRET_NAME.search(name):
            yield value
