"""`task.toml`: its tables as models, and the parser that explains what is wrong with one."""

import difflib
import posixpath
import re
import tomllib
from datetime import date
from typing import Annotated, Literal, Self, get_args
from urllib.parse import unquote, urlparse

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, core_schema

from swe_tasks.errors import TaskError
from swe_tasks.harness.contract.builds import BUILDS, BuildTraits
from swe_tasks.harness.contract.job import Isolation

from .lock import Sha256

MANIFEST = "task.toml"
SCHEMA_VERSION = 1
MAX_TIMEOUT = 86_400
OLDEST_PYTHON = 6  # the second number of its version

_MAX_TEXT_BYTES = 100_000  # Linux passes no argument or variable of 128 KB to a program
_MAX_FAULTS_NAMED = 20
# A string of any of TOML's four kinds, closed or not, or a comment.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*",
    re.DOTALL,
)
_LONG_DOTTED_KEY = re.compile(r"(?:\.[\w \t-]*+){16}")


def _check_requirement(text: str) -> str:
    try:
        url = Requirement(text).url
    except (InvalidRequirement, RecursionError):
        raise ValueError(f'{text!r} is not a pip requirement, such as "numpy<2"') from None
    if url:
        raise ValueError(f"{text!r} names a URL. Name a package of the index")
    return text.strip()


def _check_python(value: object) -> str:
    if not isinstance(value, str):  # as a number, 3.10 would be 3.1
        raise ValueError('put the version in quotes, such as "3.10"')
    found = re.fullmatch(r"3\.(\d{1,2})(\.\d{1,3})?", value.strip())
    if value and not (found and int(found[1]) >= OLDEST_PYTHON):
        raise ValueError(f'{value!r} must be Python 3.{OLDEST_PYTHON} or later, such as "3.8"')
    return value.strip()


def _check_release(text: str) -> str:
    """A requirement of exactly one version, without its spaces."""
    if not re.fullmatch(r"[\w.-]+ *== *[\w.+!-]+", text.strip()):
        raise ValueError(f'{text!r} must name one release, such as "paddlepaddle==3.1.0"')
    return _check_requirement(text.replace(" ", ""))


def wheel_filename(source: str) -> str:
    """The name of the file at a URL or a path."""
    path = unquote(urlparse(source).path) if "://" in source else source
    return posixpath.basename(path)


def _check_wheel_source(source: str) -> str:
    try:
        parse_wheel_filename(wheel_filename(source))
    except ValueError:
        raise ValueError("it must be the URL or the path of a wheel, by its full name") from None
    return source


def _check_tree_path(path: str) -> str:
    """A path inside the tree, normalised. It may name a test after `::`."""
    file, separator, test = path.partition("::")
    file = posixpath.normpath(file.replace("\\", "/"))
    if file.startswith("/") or file.split("/")[0] == "..":
        raise ValueError(f"{path!r} must be relative to the tree's root, and stay inside it")
    return file + separator + test


def _lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


_AnyCase = BeforeValidator(_lower_case)
Release = Annotated[str, AfterValidator(_check_release)]
PackageName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
TreePath = Annotated[str, AfterValidator(_check_tree_path)]
# Validated like a `Literal` of the builds that are registered.
BuildName = Annotated[str, GetPydanticSchema(lambda *_: core_schema.literal_schema(list(BUILDS)))]
Device = Literal["cpu", "cuda", "xpu"]
Upstream = Literal["agrees", "stricter", "differs", "none"]
Split = Literal["public", "unfixed"]  # unfixed: no release holds a fix


class _Table(BaseModel):
    """A table of task.toml. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Source(_Table):
    """[source]: the upstream change that the task was made from."""

    pr: int | None = None
    base_commit: str | None = None
    created_at: date | None = None  # the fix's date
    version: str | None = None  # the project's, such as "2.3"
    upstream: Annotated[Upstream, _AnyCase] | None = None  # how its fix stands to the tests
    upstream_note: str = ""  # for the README
    split: Annotated[Split, _AnyCase] = "public"


class Origin(_Table):
    """[snapshot]: the wheel or the commit that gives the files under those of base/."""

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
    """[runtime]: what the tests run on, and how the patched source gets there."""

    build: Annotated[BuildName, _AnyCase] = "plain"
    command: str = ""
    python: Annotated[str, BeforeValidator(_check_python)] = ""
    as_of: date | None = None  # nothing that was published after this day is installed
    undated: list[PackageName] = []  # exempt from `as_of`, as the index has lost their dates
    provides: list[PackageName] = []  # the tree supplies them, so they never come from the index
    # The last release before the snapshot, from which a build may work out its version.
    tag: Annotated[str, Field(pattern=r"^(\w[\w./+-]*)?$")] = ""
    commits_since_tag: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    wheel: Release | None = None
    wheel_source: Annotated[str, AfterValidator(_check_wheel_source)] | None = None
    wheel_sha256: Annotated[Sha256, _AnyCase] | None = None
    from_snapshot: list[TreePath] = []  # files that run as the snapshot has them, not the wheel
    fixed_release: Annotated[str, Field(pattern=r"^\d[\w.+!]*$")] | None = None
    requires: list[Annotated[str, AfterValidator(_check_requirement)]] = []
    import_paths: list[TreePath] = []

    @model_validator(mode="after")
    def _command_fits_build(self) -> Self:
        if bool(self.command.strip()) != BUILDS[self.build].takes_command:
            builds = [f'`build = "{name}"`' for name in BUILDS if BUILDS[name].takes_command]
            raise ValueError(f"`command` and {' or '.join(builds)} go together")
        return self

    @model_validator(mode="after")
    def _source_fits_wheel(self) -> Self:
        if bool(self.wheel_source) != bool(self.wheel_sha256):
            raise ValueError("`wheel_source` and `wheel_sha256` go together")
        if self.wheel_source:
            name, version, *_ = parse_wheel_filename(wheel_filename(self.wheel_source))
            wheel = Requirement(self.wheel) if self.wheel else None
            if not (wheel and canonicalize_name(wheel.name) == name and version in wheel.specifier):
                raise ValueError(f'that `wheel_source` needs `wheel = "{name}=={version}"`')
        return self


class Tests(_Table):
    """[tests]: their time limit in seconds, those that don't count, and how they are run."""

    timeout: Annotated[float, Field(gt=0, le=MAX_TIMEOUT)] = 120
    ignore: list[TreePath] = []
    ignored_because: dict[str, str] = {}  # for the README: the cause, by entry of `ignore`
    command: str = ""  # what tests/test.sh was written from, with {files} or {modules}
    isolation: Annotated[Isolation, _AnyCase] = "call"
    source_paths: list[TreePath] = []  # source, though it is named like tests


class Unobservable(_Table):
    """A hunk of the solution whose loss no test can notice."""

    file: TreePath
    contains: Annotated[str, Field(min_length=1)]
    reason: Annotated[str, Field(min_length=1)]


class Equivalent(_Table):
    """A mutant of the solution that is as right as the solution."""

    file: TreePath
    line: Annotated[str, Field(min_length=1)]  # as the mutant has it
    reason: Annotated[str, Field(min_length=1)]


class Strength(_Table):
    """[strength]: what `verify --strength` is to excuse."""

    unobservable: list[Unobservable] = []
    equivalent: list[Equivalent] = []


class Manifest(_Table):
    """All of task.toml. docs/reference/tasks.md explains each key."""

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
    def traits(self) -> BuildTraits:
        """What its build needs and does."""
        return BUILDS[self.runtime.build]

    @property
    def overlays_wheel(self) -> bool:
        return self.traits.overlays_wheel

    @property
    def wheel(self) -> str | None:
        """The wheel that is installed. An overlay or graft takes the snapshot's by default."""
        if self.runtime.wheel:
            return self.runtime.wheel
        return self.snapshot.wheel if self.overlays_wheel else None

    @property
    def snapshot_is_runtime_wheel(self) -> bool:
        """Whether the snapshot's origin is the very wheel that runs."""
        if not (self.overlays_wheel and self.snapshot.wheel and self.wheel):
            return False
        return self.snapshot.wheel.lower() == self.wheel.lower()

    @property
    def requirements(self) -> list[str]:
        """All that the task asks to have installed. The wheel, if it has one, comes first."""
        if self.wheel:
            return [self.wheel, *self.runtime.requires]
        return list(self.runtime.requires)

    @property
    def fixed_requirements(self) -> list[str] | None:
        """The requirements with the fixed release in the wheel's place."""
        if not (self.wheel and self.runtime.fixed_release):
            return None
        name = self.wheel.partition("==")[0]
        return [f"{name}=={self.runtime.fixed_release}", *self.runtime.requires]

    @model_validator(mode="after")
    def _has_a_wheel(self) -> Self:
        if (self.overlays_wheel or self.runtime.fixed_release) and not self.wheel:
            need = f'build = "{self.runtime.build}"' if self.overlays_wheel else "`fixed_release`"
            raise ValueError(f"{need} needs a `wheel` under [runtime]")
        return self


def parse_manifest(text: str) -> Manifest:
    """Parse task.toml, or raise a `TaskError` with a line for each fault."""
    # tomllib's time and memory grow with the square of a key's parts.
    if _LONG_DOTTED_KEY.search(_STRING_OR_COMMENT.sub("", text)):
        raise _nested_too_deeply()
    try:
        table = tomllib.loads(text)
        _check_values(table)
    except tomllib.TOMLDecodeError as error:
        raise TaskError(f"task.toml is not valid TOML: {error}", "Correct that line.") from None
    except RecursionError:
        raise _nested_too_deeply() from None
    except ValueError:  # from int(), for thousands of digits
        raise TaskError("task.toml holds a number that is too large", "Correct it.") from None
    version = table.get("schema_version")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise TaskError(
            f"task.toml has schema_version {version}, and this swe-tasks reads up to "
            f"{SCHEMA_VERSION}",
            "Upgrade swe-tasks.",
        )
    try:
        return Manifest.model_validate(table)
    except ValidationError as error:
        first, *others = [_explain(details) for details in error.errors()[:_MAX_FAULTS_NAMED]]
        if not others:
            raise first from None
        lines = [first.problem, *map(str, others)]  # each line of the message names the file
        if error.error_count() > len(lines):
            lines.append(f"{MANIFEST}: and {error.error_count() - len(lines)} more faults.")
        raise TaskError("\n".join(lines), file=MANIFEST) from None


def _nested_too_deeply() -> TaskError:
    return TaskError("task.toml is nested too deeply", "See docs/reference/tasks.md for its keys.")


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
            raise TaskError(f"`{key}` holds a NUL character", "Remove it.", file=MANIFEST)
        case str() if len(value.encode()) > _MAX_TEXT_BYTES:
            raise TaskError(f"`{key}` is past the limit of 100 KB", "Shorten it.", file=MANIFEST)
        case int() if value.bit_length() > 63:
            raise TaskError(f"`{key}` is too large", "Correct it.", file=MANIFEST)


def _explain(error: ErrorDetails) -> TaskError:
    """One of pydantic's errors in the words of task.toml."""
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "missing":
        return TaskError(f"`{key}` is missing", "Add it.", file=MANIFEST)
    if error["type"] == "extra_forbidden":
        return TaskError(f"unknown key `{key}`", _remedy_for_unknown(key), file=MANIFEST)
    message = error["msg"].removeprefix("Value error, ")
    return TaskError(f"`{key}`: {message}." if key else f"{message}.", file=MANIFEST)


def _remedy_for_unknown(key: str) -> str:
    """Suggest the known key with the closest name, or else list those of the same table."""
    table, _, name = key.rpartition(".")
    known_keys = _dotted_keys(Manifest)
    # Any table counts, as the key may stand in the wrong one. Its own comes last, and so wins.
    own_table_last = sorted(known_keys, key=lambda known: known.startswith(table))
    by_name = {known.rpartition(".")[2]: known for known in own_table_last}
    close = difflib.get_close_matches(name.lower(), by_name, n=1)
    if close:
        return f"Did you mean `{by_name[close[0]]}`?"
    siblings = []
    for known in known_keys:
        known_table, _, known_name = known.rpartition(".")
        if known_table == table:
            siblings.append(known_name)
    return f"Remove it, or use one of: {', '.join(siblings)}."


def _dotted_keys(model: type[BaseModel], prefix: str = "") -> list[str]:
    """Every key of a table and of the tables in it, such as `tests.timeout`."""
    keys = []
    for name, field in model.model_fields.items():
        keys.append(prefix + name)
        for kind in (field.annotation, *get_args(field.annotation)):  # a table, or a list of them
            if kind in _Table.__subclasses__():
                keys += _dotted_keys(kind, f"{prefix}{name}.")
    return keys
