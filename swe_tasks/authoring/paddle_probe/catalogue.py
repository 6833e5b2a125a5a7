"""Read a catalogue of operators, and spell out the calls that it stands for."""

import ast
import difflib
import keyword
import math
import random
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from swe_tasks.errors import UsageError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.profiles import paddle

BUNDLED = Path(paddle.__file__).with_name("operators.toml")

_SIZES = {"a": 2, "b": 3, "c": 4, "d": 6}
_KINDS = ("float32", "float64", "complex64", "int32", "int64", "bool", "definite")
_MAX_ELEMENTS = 500


@dataclass(frozen=True)
class Input:
    """One argument of a call: a kind of array, and its shape."""

    kind: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.kind}{list(self.shape)}"

    def source(self, name: str) -> str:
        """Return a numpy expression for this input.

        The probe and a task's tests both use it, so they can't differ.
        """
        dtype = "float32" if self.kind == "definite" else self.kind
        if 0 in self.shape:
            return f'np.zeros({list(self.shape)}, "{dtype}")'
        return f'np.array({self._values(name)}, "{dtype}").reshape({list(self.shape)})'

    def _values(self, name: str) -> list[complex]:
        size, draw = math.prod(self.shape), random.Random(name).random
        if self.kind in ("int32", "int64", "bool"):
            return [(index + ord(name[0])) % 2 for index in range(size)]
        values = [round(0.1 + 0.8 * draw(), 3) for _ in range(size)]
        if self.kind == "complex64":
            return [complex(*pair) for pair in zip(values, reversed(values), strict=True)]
        if self.kind == "definite":
            return _positive_definite(values, side=self.shape[-1])
        return list(values)


def _positive_definite(values: list[float], side: int) -> list[complex]:
    """Return the cells of square matrices that are symmetric, with a diagonal that dominates."""
    cells: list[complex] = []
    for index in range(len(values)):
        row, column = divmod(index % side**2, side)
        value = values[(row + column) % len(values)]
        if row == column:
            value += side
        cells.append(round(value, 3))
    return cells


@dataclass(frozen=True)
class Call:
    """One call of an operator, with the numpy code that should agree with it."""

    operator: str
    code: str
    numpy: str
    inputs: dict[str, Input]

    @property
    def shapes(self) -> str:
        return ", ".join(f"{name}: {given}" for name, given in self.inputs.items())

    @property
    def id(self) -> str:
        """The call's name, which is the same in every run and on every wheel."""
        return f"{self.operator}-{content_hash('', self.code, self.shapes)[:6]}"

    @property
    def request(self) -> dict[str, object]:
        inputs = {name: given.source(name) for name, given in self.inputs.items()}
        return {"call": self.code, "numpy": self.numpy, "inputs": inputs}


@dataclass(frozen=True)
class Probe:
    """One way to call an operator: on ordinary input, and with each size at zero in turn."""

    ordinary: Call
    empty: tuple[Call, ...]


class _Entry(BaseModel):
    """One `[[probe]]` table of a catalogue."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    operators: list[Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+(:[\w.]+)?$")]] = Field(
        min_length=1
    )
    call: str
    numpy: str = ""
    inputs: dict[str, str]

    @model_validator(mode="after")
    def _can_be_called(self) -> Self:
        for code in (self.call, self.numpy or "None"):
            try:
                ast.parse(code, mode="eval")
            except SyntaxError as error:
                raise ValueError(f"{code!r} is not a Python expression ({error.msg})") from None
        for name in self.inputs:
            if not name.isidentifier() or keyword.iskeyword(name) or name in ("np", "paddle", "F"):
                raise ValueError(f"an input can't be named {name!r}")
        if not self._letters():
            raise ValueError(f"no input has a size to empty. Use one of {', '.join(_SIZES)}")
        return self

    def probes(self) -> Iterator[Probe]:
        for operator in self.operators:
            empty = tuple(self._call(operator, letter) for letter in self._letters())
            yield Probe(self._call(operator, None), empty)

    def _letters(self) -> list[str]:
        """Return the letters that stand for sizes in the inputs."""
        used = {size for text in self.inputs.values() for size in _parse_input(text)[1]}
        return [letter for letter in _SIZES if letter in used]

    def _call(self, operator: str, zero: str | None) -> Call:
        """Return the operator's call in which the size with the letter `zero` is 0."""
        name, _, in_numpy = operator.partition(":")
        inputs = {}
        for variable, text in self.inputs.items():
            kind, sizes = _parse_input(text)
            inputs[variable] = Input(kind, tuple(0 if s == zero else _length(s) for s in sizes))
        code = re.sub(r"\bOP\b", name, self.call)
        return Call(name, code, re.sub(r"\bOP\b", in_numpy or name, self.numpy), inputs)


class _Catalogue(BaseModel):
    model_config = ConfigDict(extra="forbid")

    probe: list[_Entry] = Field(min_length=1)


def read_catalogue(file: Path = BUNDLED) -> list[Probe]:
    """Return a catalogue's probes. One that is listed twice counts once."""
    try:
        catalogue = _Catalogue.model_validate(tomllib.loads(file.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}. Correct that line.") from None
    except ValidationError as error:
        faults = " ".join(
            f"{_place(fault['loc'])}: {fault['msg'].removeprefix('Value error, ')}."
            for fault in error.errors()
        )
        raise UsageError(
            f"{file}: {faults} docs/reference/probe.md describes the format."
        ) from None
    by_call_ids = {}
    for entry in catalogue.probe:
        for probe in entry.probes():
            by_call_ids[tuple(call.id for call in probe.empty)] = probe
    return list(by_call_ids.values())


def select(probes: list[Probe], operators: Iterable[str]) -> list[Probe]:
    """Return the probes of these operators, or all if none is named."""
    known = {probe.ordinary.operator.lower() for probe in probes}
    wanted = {name.strip().lower().rpartition(".")[2] for name in operators}
    if not wanted:
        return probes
    unknown = wanted - known
    if unknown:
        name = min(unknown)
        close = difflib.get_close_matches(name, known, n=1)
        remedy = f"Did you mean {close[0]}?" if close else "Add it: see docs/reference/probe.md."
        raise UsageError(f"the catalogue has no operator {name!r}. {remedy}")
    return [probe for probe in probes if probe.ordinary.operator.lower() in wanted]


def _parse_input(text: str) -> tuple[str, list[str]]:
    """Split a text such as `int64[a, 2]` into its kind and its sizes."""
    kind = ""
    sizes: list[str] = []
    found = re.fullmatch(r"(\w*)\[(.*)\]", "".join(text.lower().split()))
    if found:
        kind = found[1] or "float32"
        if found[2]:
            sizes = found[2].split(",")
    if kind not in _KINDS or not all(re.fullmatch("[a-d]|[1-9][0-9]*", size) for size in sizes):
        raise ValueError(
            f'{text!r} is not an input such as "int64[a, 2]". The types are {", ".join(_KINDS)}, '
            f"and a size is a positive number or one of {', '.join(_SIZES)}"
        )
    if kind == "definite" and (len(sizes) < 2 or sizes[-1] != sizes[-2]):
        raise ValueError(f"{text!r} must be square in its last two sizes")
    if math.prod(map(_length, sizes)) > _MAX_ELEMENTS:
        raise ValueError(f"{text!r} has more than {_MAX_ELEMENTS} elements. Make it smaller")
    return kind, sizes


def _length(size: str) -> int:
    return _SIZES.get(size) or int(size)


def _place(location: tuple[int | str, ...]) -> str:
    """Say in words where in the catalogue pydantic found a fault."""
    words = [f"number {part + 1}" if isinstance(part, int) else f"`{part}`" for part in location]
    return " ".join(words).replace("`probe`", "[[probe]]")
