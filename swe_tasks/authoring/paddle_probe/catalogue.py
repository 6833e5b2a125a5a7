"""Read a catalogue of operators, and spell out the calls that it stands for."""

import ast
import difflib
import keyword
import math
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from swe_tasks.errors import UsageError
from swe_tasks.profiles import paddle

from .calls import Call, Input, Probe

BUNDLED = Path(paddle.__file__).with_name("operators.toml")

_SIZES = {"a": 2, "b": 3, "c": 4, "d": 6}
_KINDS = ("float32", "float64", "complex64", "int32", "int64", "bool", "definite")
_MAX_ELEMENTS = 500
_OPERATOR = r"^[A-Za-z0-9_]+(:[\w.]+|:[\w.]*:[\w.]+)?$"  # its name in Paddle, numpy and PyTorch


class _Entry(BaseModel):
    """One `[[probe]]` table of a catalogue."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    operators: list[Annotated[str, Field(pattern=_OPERATOR)]] = Field(min_length=1)
    call: str
    numpy: str = ""
    torch: str | None = None
    inputs: dict[str, str]

    @model_validator(mode="after")
    def _can_be_called(self) -> Self:
        for code in (self.call, self.numpy or "None", self.torch or "None"):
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
        name, in_numpy, in_torch = f"{operator}::".split(":")[:3]
        inputs = {}
        for variable, text in self.inputs.items():
            kind, sizes = _parse_input(text)
            inputs[variable] = Input(kind, tuple(0 if s == zero else _length(s) for s in sizes))
        torch = self.torch
        if torch is None:  # most calls are spelled alike, and the ordinary call shows if not
            torch = re.sub(r"\bpaddle\b", "torch", self.call)
        return Call(
            operator=name,
            function_code=_with_operator(self.call, name),
            numpy=_with_operator(self.numpy, in_numpy or name),
            inputs=inputs,
            torch=_with_operator(torch, in_torch or name),
        )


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


def _with_operator(code: str, name: str) -> str:
    return re.sub(r"\bOP\b", name, code)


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
