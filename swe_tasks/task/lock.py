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


Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
WheelName = Annotated[str, Field(pattern=r"^\w[\w.+!-]*\.whl$"), AfterValidator(_check_wheel_name)]


class Pin(BaseModel):
    """One release of a package, with the hash of each of its wheels."""

    model_config = ConfigDict(frozen=True)

    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    version: Annotated[str, Field(pattern=r"^\w[\w.+!]*$")]
    marker: Annotated[str, AfterValidator(_check_marker)] = ""
    wheels: dict[WheelName, Sha256]


class Resolution(BaseModel):
    """The pins that `requirements` came to, for every supported Python."""

    model_config = ConfigDict(frozen=True)

    requirements: list[str]
    pins: list[Pin]


class Lock(BaseModel):
    """All of base.lock."""

    model_config = ConfigDict(frozen=True)

    schema_version: Literal[1] = 1
    origin: str = ""  # a wheel's release, whose hashes are among the pins, or a git commit
    files: dict[str, Sha256] = {}  # each patched file, as the snapshot has it
    resolutions: list[Resolution] = []
