"""What makes an image's `python` feel like a plain one, though it goes through `.git/run`.

An agent also edits files with `python`. So that must work while the edits don't build, and what it
writes must reach the checkout.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from ..contract.job import Job
from ..contract.paths import IGNORED_NAMES
from ..workspace.runtime import runtime_path
from ..workspace.tree_sync import scan


def unbuilt_environment(import_roots: list[Path]) -> dict[str, str]:
    """The caller's environment, for the runtime's own Python with these roots to import from."""
    roots = os.pathsep.join(map(str, import_roots))
    return with_callers_roots({**os.environ, "PATH": runtime_path(), "PYTHONPATH": roots})


def with_callers_roots(environment: dict[str, str]) -> dict[str, str]:
    """`environment`, with the caller's PYTHONPATH after its own."""
    roots = filter(None, [environment["PYTHONPATH"], os.environ.get("PYTHONPATH")])
    return {**environment, "PYTHONPATH": os.pathsep.join(roots)}


def hide_wheel(job: Job, folder: Path) -> None:
    """Fill `folder` with modules that refuse to be imported, so that the wheel can't stand in."""
    folder.mkdir()
    for place in job.project.layout.values():
        name = place.split("/")[0].removesuffix(".py")
        message = f"{name} can't be imported, as your edits to it don't build"
        (folder / f"{name}.py").write_text(f"raise ImportError({message!r})\n")


def in_copy(argument: str, checkout: Path, copy: Path) -> str:
    """A command's argument. If it is a path in the checkout, the same in its built copy."""
    if argument == str(checkout) or argument.startswith(f"{checkout}/"):
        return str(copy) + argument.removeprefix(str(checkout))
    return argument


@contextlib.contextmanager
def keeping_writes(copy: Path, checkout: Path) -> Iterator[None]:
    """Do to `checkout` what the block does to the files of its built `copy`."""
    before = scan(str(copy))
    try:
        yield
    finally:
        after = scan(str(copy))
        for path in sorted(before.keys() - after.keys(), reverse=True):  # a folder comes last
            remove = os.rmdir if stat.S_ISDIR(before[path][0]) else os.unlink
            with contextlib.suppress(OSError):  # a product of the build, or a folder with more
                remove(checkout / path)
        for path, stamp in after.items():
            if stamp != before.get(path) and IGNORED_NAMES.isdisjoint(path.split("/")):
                _copy(copy / path, checkout / path, stamp[0])


def _copy(source: Path, target: Path, mode: int) -> None:
    if stat.S_ISDIR(mode):
        target.mkdir(parents=True, exist_ok=True)
    elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copy(source, target, follow_symlinks=False)
