"""`task.toml`."""

import difflib
import posixpath
import re
import tomllib
from typing import Annotated, Literal, Self, get_args

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from ..errors import TaskError
from ..harness.job import Build

SCHEMA_VERSION = 1

_MAX_TEXT_BYTES = 100_000  # Linux passes no argument or variable of 128 KB to a program


def _requirement(text: str) -> str:
    try:
        url = Requirement(text).url
    except InvalidRequirement:
        raise ValueError(f'{text!r} is not a pip requirement, such as "numpy<2"') from None
    if url:
        raise ValueError(f"{text!r} names a URL. Name a package of the index")
    return text.strip()


def _release(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+ *== *[\w.+!-]+", text.strip()):
        raise ValueError(f'{text!r} must name one release, such as "paddlepaddle==3.1.0"')
    return _requirement(text.replace(" ", ""))


def _inside(path: str) -> str:
    file, separator, test = path.partition("::")
    file = posixpath.normpath(file.replace("\\", "/"))
    if file.startswith("/") or file.split("/")[0] == "..":
        raise ValueError(f"{path!r} must be relative to the tree's root, and stay inside it")
    return file + separator + test


_AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Release = Annotated[str, AfterValidator(_release)]
TreePath = Annotated[str, AfterValidator(_inside)]
Device = Literal["cpu", "cuda", "xpu"]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Source(_Table):
    pr: int | None = None
    base_commit: str | None = None


class Origin(_Table):
    wheel: Release | None = None
    git: str | None = None
    commit: Annotated[str, _AnyCase] | None = None
    reconstructed: bool = False  # base/ holds source that was written for the task
    stand_in: bool = False  # the patches were written for another snapshot
    needs_source: str = ""  # why `import` found no snapshot, and how to supply one

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if self.needs_source and (self.wheel or self.git):
            raise ValueError("the task has its source now, so remove `needs_source`")
        if self.wheel and (self.git or self.commit):
            raise ValueError("give either `wheel`, or `git` and `commit`")
        if bool(self.git) != bool(self.commit):
            raise ValueError("`git` and `commit` go together")
        if self.commit and not re.fullmatch(r"[0-9a-f]{40}", self.commit):
            raise ValueError("`commit` must be a full hash of 40 digits, as `git rev-parse` gives")
        return self


class Runtime(_Table):
    build: Annotated[Build, _AnyCase] = "plain"
    command: str = ""
    wheel: Release | None = None
    fixed_release: Annotated[str, Field(pattern=r"^\d[\w.+!]*$")] | None = None
    requires: list[Annotated[str, AfterValidator(_requirement)]] = []
    import_paths: list[TreePath] = []

    @model_validator(mode="after")
    def _command_fits_build(self) -> Self:
        if bool(self.command.strip()) != (self.build == "command"):
            raise ValueError('`command` and `build = "command"` go together')
        return self


class Tests(_Table):
    timeout: Annotated[float, Field(gt=0, le=86_400)] = 120
    ignore: list[TreePath] = []


class Unobservable(_Table):
    """A hunk of the solution whose loss no test can notice."""

    file: TreePath
    contains: Annotated[str, Field(min_length=1)]
    reason: Annotated[str, Field(min_length=1)]


class Strength(_Table):
    unobservable: list[Unobservable] = []


class Manifest(_Table):
    schema_version: Literal[1]
    repo: str
    title: str
    device: Annotated[Device, _AnyCase] = "cpu"
    source: Source = Source()
    snapshot: Origin = Origin()
    runtime: Runtime = Runtime()
    tests: Tests = Tests()
    strength: Strength = Strength()

    @property
    def runs_over_wheel(self) -> bool:
        return self.runtime.build in ("overlay", "graft")

    @property
    def wheel(self) -> str | None:
        """The wheel that is installed. An overlay or graft takes the snapshot's by default."""
        return self.runtime.wheel or (self.snapshot.wheel if self.runs_over_wheel else None)

    @property
    def on_wheel(self) -> bool:
        """Whether the snapshot's origin is the very wheel that runs."""
        return (
            self.runs_over_wheel and (self.snapshot.wheel or "").lower() == str(self.wheel).lower()
        )

    @property
    def requirements(self) -> list[str]:
        return [*filter(None, [self.wheel]), *self.runtime.requires]

    @property
    def fixed_requirements(self) -> list[str] | None:
        """The requirements with the fixed release in the wheel's place."""
        if not (self.wheel and self.runtime.fixed_release):
            return None
        name = self.wheel.partition("==")[0]
        return [f"{name}=={self.runtime.fixed_release}", *self.runtime.requires]

    @model_validator(mode="after")
    def _has_a_wheel(self) -> Self:
        if (self.runs_over_wheel or self.runtime.fixed_release) and not self.wheel:
            need = f'build = "{self.runtime.build}"' if self.runs_over_wheel else "`fixed_release`"
            raise ValueError(f"{need} needs a `wheel` under [runtime]")
        return self


def parse_manifest(text: str) -> Manifest:
    try:
        table = tomllib.loads(text)
        _check_values(table)
    except tomllib.TOMLDecodeError as error:
        raise TaskError(f"task.toml is not valid TOML: {error}. Correct that line.") from None
    except RecursionError:
        raise TaskError("task.toml is nested too deeply. See docs/tasks.md for its keys.") from None
    except ValueError:  # from int(), for thousands of digits
        raise TaskError("task.toml holds a number that is too large. Correct it.") from None
    version = table.get("schema_version")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise TaskError(
            f"task.toml has schema_version {version}, and this swe-tasks reads up to "
            f"{SCHEMA_VERSION}. Upgrade swe-tasks."
        )
    try:
        return Manifest.model_validate(table)
    except ValidationError as error:
        raise TaskError("\n".join(f"task.toml: {_explain(e)}" for e in error.errors())) from None


def _check_values(value: object, key: str = "") -> None:
    """Refuse what TOML can spell, but no command line, path or result file can hold."""
    match value:
        case dict():
            for name, member in value.items():
                _check_values(member, f"{key}.{name}" if key else name)
        case list():
            for member in value:
                _check_values(member, key)
        case str() if "\0" in value:
            raise TaskError(f"task.toml: `{key}` holds a NUL character. Remove it.")
        case str() if len(value.encode()) > _MAX_TEXT_BYTES:
            raise TaskError(f"task.toml: `{key}` is past the limit of 100 KB. Shorten it.")
        case int() if value.bit_length() > 63:
            raise TaskError(f"task.toml: `{key}` is too large. Correct it.")


def _explain(error: ErrorDetails) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "missing":
        return f"`{key}` is missing. Add it."
    if error["type"] != "extra_forbidden":
        message = error["msg"].removeprefix("Value error, ")
        return f"`{key}`: {message}." if key else f"{message}."
    table, _, name = key.rpartition(".")
    known = _keys(Manifest)
    # Prefer a key of the same table, but one that stands in the wrong table is found as well.
    places = {k.rpartition(".")[2]: k for k in sorted(known, key=lambda k: k.startswith(table))}
    for close in difflib.get_close_matches(name.lower(), places, n=1):
        return f"unknown key `{key}`. Did you mean `{places[close]}`?"
    siblings = [k.rpartition(".")[2] for k in known if k.rpartition(".")[0] == table]
    return f"unknown key `{key}`. Remove it, or use one of: {', '.join(siblings)}."


def _keys(model: type[BaseModel], prefix: str = "") -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        keys.append(prefix + name)
        for kind in (field.annotation, *get_args(field.annotation)):
            if kind in _Table.__subclasses__():
                keys += _keys(kind, f"{prefix}{name}.")
    return keys
