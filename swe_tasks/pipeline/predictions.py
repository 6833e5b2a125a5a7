"""Read predictions in each of SWE-bench's forms, and know the line of each."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import UsageError
from ..verdict.grades import Problem

MAX_PREDICTIONS_BYTES = 1 << 30

_FORMS = "JSON Lines, a JSON list, or a JSON object keyed by id"
_BETWEEN = re.compile(r"[\s,:]*")
# The lone surrogates that stand for no byte under `surrogateescape`.
_NO_BYTE = re.compile("[\ud800-\udc7f\udd00-\udfff]")


@dataclass(frozen=True)
class Prediction:
    id: str
    model: str
    patch: bytes
    line: int = 0
    attempt: int = 1


def read_predictions(file: Path) -> tuple[list[Prediction], list[Problem]]:
    """A line that can't be read becomes a problem, and the others are still graded."""
    predictions: list[Prediction] = []
    problems: list[Problem] = []
    attempts: Counter[tuple[str, str]] = Counter()
    for line, record in _records(_text(file), file):
        if fault := _fault(record):
            message = f"{file}:{line}: {fault}. It was not graded; correct it, and run again."
            problems.append(Problem(code="malformed", line=line, message=message))
        elif isinstance(record, dict):
            id = record["instance_id"].strip()
            model = (record.get("model_name_or_path") or "").strip() or file.stem
            attempts[id.lower(), model] += 1
            patch = _NO_BYTE.sub("?", record["model_patch"] or "").encode(errors="surrogateescape")
            predictions.append(Prediction(id, model, patch, line, attempts[id.lower(), model]))
    if not predictions:
        first = f" {problems[0].message}" if problems else ""
        raise UsageError(f"{file} holds no prediction. Give {_FORMS}.{first}")
    return predictions, problems


def _text(file: Path) -> str:
    if not file.exists() or file.is_dir():
        raise UsageError(f"{file} is not a file. Name a file of predictions, or `gold`.")
    if file.stat().st_size > MAX_PREDICTIONS_BYTES:
        raise UsageError(f"{file} is past the limit of 1 GB. Split it by model.")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def _fault(record: object) -> str:
    if isinstance(record, json.JSONDecodeError):
        return f"this is not JSON ({record.msg})"
    if not isinstance(record, dict):
        return "this is not a JSON object"
    if not isinstance(record.get("instance_id"), str):
        return "`instance_id` is missing, or not text"
    if not isinstance(record.get("model_patch", 0), str | None):
        return "`model_patch` is missing, or neither text nor null"
    if not isinstance(record.get("model_name_or_path"), str | None):
        return "`model_name_or_path` is not text"
    return ""


def _records(text: str, file: Path) -> Iterator[tuple[int, object]]:
    whole = _parse(text)
    if isinstance(whole, list):
        yield from _members(text)
    elif isinstance(whole, dict) and not {"instance_id", "model_patch"} & whole.keys():
        members = _members(text)
        for (line, id), (_, record) in zip(members, members, strict=True):
            yield line, {"instance_id": id, **record} if isinstance(record, dict) else record
    elif isinstance(whole, dict):
        yield 1 + text[: text.index("{")].count("\n"), whole
    elif isinstance(whole, json.JSONDecodeError) and re.match(r"\s*(\[\s*(\{|$)|\{[ \t]*\n)", text):
        raise UsageError(f"{file}:{whole.lineno}: this is not JSON ({whole.msg}). Correct it.")
    else:
        rows = enumerate(text.split("\n"), 1)
        yield from ((line, _parse(row)) for line, row in rows if row.strip())


def _parse(text: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        return error
    except (RecursionError, ValueError):
        return json.JSONDecodeError("too deep or too long", text, 0)


def _members(text: str) -> Iterator[tuple[int, object]]:
    """The values, and any keys, of a valid list or object. A repeated key is another attempt."""
    decoder = json.JSONDecoder()
    line, counted, at = 1, 0, len(text) - len(text.lstrip()) + 1
    while (gap := _BETWEEN.match(text, at)) and text[gap.end()] not in "]}":
        line, counted = line + text.count("\n", counted, gap.end()), gap.end()
        value, at = decoder.raw_decode(text, gap.end())
        yield line, value
