"""Read SWE-bench rows from JSON, JSON Lines or Parquet."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
)

from swe_tasks.errors import MachineError, UsageError
from swe_tasks.json_records import read_records

_FORMS = "SWE-bench rows as JSON, JSON Lines or Parquet"
_SUFFIXES = (".json", ".jsonl", ".parquet")
_PARQUET_MARK = b"PAR1"
_MIN_MILLISECONDS = 10**11  # since 1970; a smaller number may be a day, such as 20210601
_TIME = TypeAdapter(datetime)


def _check_id(text: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,199}", text.strip(), re.ASCII):
        raise ValueError("it must be fit to name a folder, as acme__stats-12 is")
    return text.strip()


def _check_hash(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{7,40}", text.strip()):
        raise ValueError("it must be a commit's hash")
    return text.strip().lower()


def _check_patch(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


def _as_list(value: object) -> object:
    """A list of tests, which the original datasets hold as a string of JSON."""
    if not isinstance(value, str):
        return value
    if not value.strip():
        return None
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        raise ValueError("it must be a list of tests, or such a list as JSON") from None


def _as_day(value: object) -> object:
    if isinstance(value, datetime):
        return value.date()
    if isinstance(value, int) and value > _MIN_MILLISECONDS:  # as pandas writes a time in JSON
        return _TIME.validate_python(value).date()
    if not isinstance(value, str):
        return value
    if not value.strip():
        return None
    try:
        return datetime.fromisoformat(value.strip()).date()
    except ValueError:
        raise ValueError(f"{value!r} is not a time such as 2021-06-01T12:00:00Z") from None


_Patch = Annotated[str, AfterValidator(_check_patch)]
_Tests = Annotated[list[str] | None, BeforeValidator(_as_list)]


class Row(BaseModel):
    """The columns that a task is made from. A list is None where the dataset has none."""

    model_config = ConfigDict(frozen=True)

    instance_id: Annotated[str, AfterValidator(_check_id)]
    base_commit: Annotated[str, AfterValidator(_check_hash)]
    patch: _Patch
    test_patch: _Patch
    repo: str | None = None
    problem_statement: str | None = None
    created_at: Annotated[date | None, BeforeValidator(_as_day)] = None
    version: str | None = None  # never a number, which would turn 1.10 into 1.1
    fail_to_pass: _Tests = Field(
        None, validation_alias=AliasChoices("FAIL_TO_PASS", "fail_to_pass")
    )
    pass_to_pass: _Tests = Field(
        None, validation_alias=AliasChoices("PASS_TO_PASS", "pass_to_pass")
    )


@dataclass(frozen=True)
class BadRow:
    """A record that is no row."""

    id: str  # its place, if it has no id
    message: str


def is_rows_file(path: Path) -> bool:
    """Whether `path` is meant as a file of rows, though it may be missing."""
    if path.exists():
        return not path.is_dir()
    return path.suffix.lower() in _SUFFIXES


def read_rows(files: Iterable[Path]) -> list[Row | BadRow]:
    """Every record of the files, in their order. Raises `UsageError` for a file without a row."""
    rows: list[Row | BadRow] = []
    places: dict[str, str] = {}  # by id
    for file in files:
        found = [(place, _parse(record, place)) for place, record in _records(file)]
        if not any(isinstance(row, Row) for _, row in found):
            faults = [row.message for _, row in found if isinstance(row, BadRow)]
            raise UsageError(" ".join([f"{file} holds no row. Give {_FORMS}.", *faults[:1]]))
        for place, row in found:
            if isinstance(row, BadRow):
                rows.append(row)
            elif row.instance_id in places:
                message = f"{place}: its id is that of {places[row.instance_id]}. Remove one."
                rows.append(BadRow(row.instance_id, message))
            else:
                places[row.instance_id] = place
                rows.append(row)
    return rows


def _records(file: Path) -> Iterator[tuple[str, object]]:
    """Each record of a file, after its place."""
    if not file.exists() or file.is_dir():
        raise UsageError(f"{file} is not a file. Name only files of rows, or only folders.")
    data = file.read_bytes()
    if data.startswith(_PARQUET_MARK):
        for number, record in enumerate(_parquet_records(data, file), 1):
            yield f"{file}, row {number}", record
        return
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{file} is neither Parquet nor UTF-8 text. Give {_FORMS}.") from None
    for line, record in read_records(text, file):
        yield f"{file}:{line}", record


def _parquet_records(data: bytes, file: Path) -> list[object]:
    if not find_spec("pyarrow"):
        raise MachineError("Parquet needs pyarrow. Run: pip install pyarrow")
    import pyarrow
    import pyarrow.parquet

    try:
        return list(pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read().to_pylist())
    except (pyarrow.ArrowException, OSError) as error:
        raise UsageError(f"{file} is damaged ({error}). Download or write it again.") from None


def _parse(record: object, place: str) -> Row | BadRow:
    if isinstance(record, json.JSONDecodeError):
        return BadRow(place, f"{place}: this is not JSON ({record.msg}). Correct it.")
    if not isinstance(record, dict):
        return BadRow(place, f"{place}: this is not a JSON object. Correct it.")
    try:
        return Row.model_validate(record)
    except ValidationError as error:
        details = error.errors()[0]
    column = f"`{details['loc'][0]}`" if details["loc"] else "the row"
    if details["type"] == "missing":
        fault = f"{column} is missing. Add it."
    else:
        fault = f"{column}: {details['msg'].removeprefix('Value error, ')}. Correct it."
    return BadRow(str(record.get("instance_id") or place), f"{place}: {fault}")
