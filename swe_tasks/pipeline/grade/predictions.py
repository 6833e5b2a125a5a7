"""Read predictions in each of SWE-bench's forms, and know the line of each."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from swe_tasks.errors import UsageError
from swe_tasks.json_records import read_records
from swe_tasks.verdict.grades import Problem

MAX_PREDICTIONS_BYTES = 1 << 30

_FORMS = "JSON Lines, a JSON list, or a JSON object keyed by id"
# The lone surrogates that stand for no byte under `surrogateescape`.
_NO_BYTE = re.compile("[\ud800-\udc7f\udd00-\udfff]")


@dataclass(frozen=True)
class Prediction:
    """One model's patch for one task."""

    id: str
    model: str
    patch: bytes
    line: int = 0  # in the file of predictions
    attempt: int = 1  # counts this model's predictions for this task
    instruction: str = ""  # which one the model has had, if that is known
    agent_error: str = ""  # why there is no patch, through no fault of the model


def read_predictions(file: Path) -> tuple[list[Prediction], list[Problem]]:
    """The file's predictions, and a problem for each record that can't be read."""
    predictions: list[Prediction] = []
    problems: list[Problem] = []
    attempts: Counter[tuple[str, str]] = Counter()
    for line, record in read_records(_read_text(file), file):
        fault = _fault(record)
        if fault:
            message = f"{file}:{line}: {fault}. It was not graded; correct it, and run again."
            problems.append(Problem(code="malformed", line=line, message=message))
            continue
        id = record["instance_id"].strip()
        model = (record.get("model_name_or_path") or "").strip() or file.stem
        patch = patch_bytes(record["model_patch"] or "")
        attempts[id.lower(), model] += 1
        attempt = attempts[id.lower(), model]
        instruction = record.get("instruction")
        if instruction not in ("full", "brief"):  # other harnesses keep the text under that name
            instruction = ""
        agent_error = str(record.get("agent_error") or "")
        predictions.append(Prediction(id, model, patch, line, attempt, instruction, agent_error))
    if not predictions:
        message = f"{file} holds no prediction. Give {_FORMS}."
        if problems:
            message += f" {problems[0].message}"
        raise UsageError(message)
    return predictions, problems


def patch_bytes(patch: str) -> bytes:
    """A patch's bytes. JSON holds those that are not UTF-8 as lone surrogates."""
    return _NO_BYTE.sub("?", patch).encode(errors="surrogateescape")


def _read_text(file: Path) -> str:
    if not file.exists() or file.is_dir():
        raise UsageError(f"{file} is not a file. Name a file of predictions, or `gold`.")
    if file.stat().st_size > MAX_PREDICTIONS_BYTES:
        raise UsageError(f"{file} is past the limit of 1 GB. Split it by model.")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def _fault(record: object) -> str:
    """Why a record is no prediction, or "" if it is one."""
    if isinstance(record, json.JSONDecodeError):
        return f"this is not JSON ({record.msg})"
    if not isinstance(record, dict):
        return "this is not a JSON object"
    if not isinstance(record.get("instance_id"), str):
        return "`instance_id` is missing, or not text"
    if "model_patch" not in record or not isinstance(record["model_patch"], str | None):
        return "`model_patch` is missing, or neither text nor null"
    if not isinstance(record.get("model_name_or_path"), str | None):
        return "`model_name_or_path` is not text"
    return ""
