"""What tests get from this machine when they run on it, as far as it can change their outcomes."""

import contextlib
import os
from dataclasses import dataclass

from swe_tasks import settings
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.harness.policy.inherited import inherited_variables

_LIMITS = ("AS", "DATA", "STACK", "CPU", "FSIZE", "NOFILE", "NPROC")


@dataclass(frozen=True)
class Machine:
    """What a local test inherits. A container gets none of it."""

    variables: dict[str, str]
    programs: str  # as `programs_hash` gives it
    limits: dict[str, int]  # those of `ulimit`
    user: int  # root may write anywhere
    shares_network: bool


def describe_machine(programs: str) -> Machine:
    """The machine as it is now. `programs` is passed in, as it is too slow for every task."""
    import resource  # not on every platform

    limits = {}
    for name in _LIMITS:
        limits[name], _hard = resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))
    return Machine(
        variables=inherited_variables(),
        programs=programs,
        limits=limits,
        user=os.geteuid(),
        shares_network=settings.current().shares_network,
    )


def programs_hash(search_path: str) -> str:
    """A hash of the place, mode, size and time of each program that a PATH leads to.

    The folders' own times would not do. They miss an edit, and change with each temporary file.
    """
    programs: dict[str, tuple[str, int, int, int]] = {}
    # A relative folder is one of the task's own tree.
    for folder in filter(os.path.isabs, search_path.split(os.pathsep)):
        for entry in _entries(folder):
            if entry.name.startswith(".") or entry.name in programs:
                continue
            with contextlib.suppress(OSError):  # a broken link
                info = entry.stat()
                if entry.is_file() and info.st_mode & 0o111:
                    programs[entry.name] = (folder, info.st_mode, info.st_size, info.st_mtime_ns)
    return content_hash("", programs)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
