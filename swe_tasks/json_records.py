"""Read SWE-bench's records from JSON in each of its forms, and know the line of each."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .errors import UsageError

_SEPARATORS = re.compile(r"[\s,:]*")
# The start of a list or an object that spans the file, and so can't be JSON Lines.
_ONE_DOCUMENT = re.compile(r"\s*(\[\s*(\{|$)|\{[ \t]*\n)")

# A line's number, and the JSON value that starts on it or the error that it gives.
_Located = tuple[int, Any]


def read_records(text: str, file: Path) -> Iterator[_Located]:
    """The records in the `text` of a file: JSON Lines, a list, or an object keyed by id."""
    whole = _parse(text)
    if isinstance(whole, list):
        yield from _members(text)
    elif isinstance(whole, dict) and ("instance_id" in whole or "model_patch" in whole):
        yield 1 + text.count("\n", 0, text.index("{")), whole
    elif isinstance(whole, dict):
        yield from _records_keyed_by_id(text)
    elif isinstance(whole, json.JSONDecodeError) and _ONE_DOCUMENT.match(text):
        raise UsageError(f"{file}:{whole.lineno}: this is not JSON ({whole.msg}). Correct it.")
    else:
        for line, row in enumerate(text.split("\n"), 1):
            if row.strip():
                yield line, _parse(row)


def _records_keyed_by_id(text: str) -> Iterator[_Located]:
    """The values of a valid object, each with its key as its default id."""
    members = list(_members(text))
    keys, values = members[0::2], members[1::2]
    for (line, id), (_, record) in zip(keys, values, strict=True):
        if isinstance(record, dict):
            record.setdefault("instance_id", id)
        yield line, record


def _parse(text: str) -> object:
    """The JSON value in the text, or the `JSONDecodeError` that says why there is none."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        return error
    except (RecursionError, ValueError):
        return json.JSONDecodeError("too deep or too long", text, 0)


def _members(text: str) -> Iterator[_Located]:
    """The values of a valid list, or the keys and values of a valid object in turn.

    `json.loads` would lose their lines, and a repeated key, which is another attempt.
    """
    decoder = json.JSONDecoder()
    opening_bracket = len(text) - len(text.lstrip())
    start = _skip_separators(text, opening_bracket + 1)
    line = 1 + text.count("\n", 0, start)
    while text[start] not in "]}":
        value, end = decoder.raw_decode(text, start)
        yield line, value
        next_start = _skip_separators(text, end)
        line += text.count("\n", start, next_start)
        start = next_start


def _skip_separators(text: str, position: int) -> int:
    """The position after any spaces, commas and colons that stand at `position`."""
    separators = _SEPARATORS.match(text, position)
    return separators.end() if separators else position
