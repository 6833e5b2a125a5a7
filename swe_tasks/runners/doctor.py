"""What this machine can run, and how to get the rest."""

import shutil
from collections.abc import Callable
from typing import NamedTuple

from .. import cache
from ..errors import MachineError
from ..harness.graft.toolchain import compiler_version
from .choose import usable_cores
from .docker import DockerRunner
from .docker.engine import talking_to_engine
from .local import LocalRunner

_ROOM = 3 << 30  # a Paddle wheel, its environment and its precompiled headers, twice over


class Ability(NamedTuple):
    name: str
    ok: bool
    detail: str


def examine() -> list[Ability]:
    checks: dict[str, Callable[[], str]] = {
        "local runner": _local,
        "docker runner": _docker,
        "git": _git,
        "local graft": compiler_version,
        "cuda": _cuda,
        "cache": _cache,
    }
    abilities = []
    for name, check in checks.items():
        try:
            abilities.append(Ability(name, True, check()))
        except (MachineError, OSError) as error:
            abilities.append(Ability(name, False, str(error)))
    return abilities


def _local() -> str:
    target = LocalRunner().target
    limit = "" if target.version <= (3, 13) else ". The bundled tasks need 3.11 to 3.13, or Docker"
    return f"Python {target.python} on {target.machine}, {usable_cores()} cores{limit}"


def _docker() -> str:
    runner = DockerRunner(lambda _: None)
    with talking_to_engine():
        engine = runner.client.version()
    return (
        f"engine {engine['Version']} (API {engine['ApiVersion']}), "
        f"base image {runner.images.base} with Python {runner.target.python}"
    )


def _git() -> str:
    if path := shutil.which("git"):
        return path
    raise MachineError("git is not on the PATH. Install it.")


def _cuda() -> str:
    if LocalRunner().has_device("cuda"):
        return "an NVIDIA driver is loaded. Tasks also need a GPU wheel"
    raise MachineError("no NVIDIA driver is loaded, so tasks for cuda come out as needs-hardware.")


def _cache() -> str:
    with cache.scratch() as folder:
        free = shutil.disk_usage(folder).free
    state = f"{cache.root()}, {free / (1 << 30):.1f} GB free"
    if free < _ROOM:
        raise MachineError(f"{state}. Free some space, or move it with SWE_TASKS_CACHE.")
    return state
