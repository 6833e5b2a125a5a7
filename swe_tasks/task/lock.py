"""`base.lock`: the snapshot's origin and every dependency, by hash."""

from functools import lru_cache
from typing import Annotated, Literal

from packaging.markers import Marker
from packaging.utils import parse_wheel_filename
from pydantic import AfterValidator, BaseModel, ConfigDict, Field


@lru_cache(maxsize=4096)  # tasks share most of their pins
def _check_wheel_name(name: str) -> str:
    parse_wheel_filename(name)
    return name


@lru_cache(maxsize=256)
def _check_marker(text: str) -> str:
    if text:
        Marker(text)
    return text


def _is_none(value: object) -> bool:
    return value is None


CondaPath = Annotated[str, Field(pattern=r"^[\w-]+/[\w.-]+-[\w.+!]+-[\w.+]+\.(conda|tar\.bz2)$")]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
WheelName = Annotated[str, Field(pattern=r"^\w[\w.+!-]*\.whl$"), AfterValidator(_check_wheel_name)]


class SourceArchive(BaseModel):
    """The source distribution of a release that has no wheel, and the pins that build it."""

    model_config = ConfigDict(frozen=True)

    filename: Annotated[str, Field(pattern=r"^\w[\w.+! -]*$")]
    sha256: Sha256
    built_with: list["Pin"]


class Pin(BaseModel):
    """One release of a package, with the hash of each of its wheels."""

    model_config = ConfigDict(frozen=True)

    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    version: Annotated[str, Field(pattern=r"^\w[\w.+!]*$")]
    marker: Annotated[str, AfterValidator(_check_marker)] = ""
    wheels: dict[WheelName, Sha256]
    source: SourceArchive | None = Field(default=None, exclude_if=_is_none)


class Interpreter(BaseModel):
    """A build of Python: the hash of each of its conda packages, by its path in the channel."""

    model_config = ConfigDict(frozen=True)

    version: Annotated[str, Field(pattern=r"^3\.\d+\.\d+$")]
    machine: str
    packages: dict[CondaPath, Sha256]


class Resolution(BaseModel):
    """The pins that `requirements` came to, for one Python or for all from 3.11 on."""

    model_config = ConfigDict(frozen=True)

    requirements: list[str]
    pins: list[Pin]
    interpreter: Interpreter | None = Field(default=None, exclude_if=_is_none)


class Lock(BaseModel):
    """All of base.lock."""

    model_config = ConfigDict(frozen=True)

    schema_version: Literal[1] = 1
    origin: str = ""  # a wheel's release, whose hashes are among the pins, or a git commit
    files: dict[str, Sha256] = {}  # each patched file, as the snapshot has it
    resolutions: list[Resolution] = []
