"""The cache folder. Entries appear whole or not at all, so several runs can share it."""

import atexit
import contextlib
import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar, get_args

from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

Area = Literal["results", "logs", "objects", "pins", "origins", "environments", "wheels", "images"]
AREAS: tuple[Area, ...] = get_args(Area)

_Model = TypeVar("_Model", bound=BaseModel)
_PACKAGE = Path(__file__).parent
_claiming = threading.Lock()


def root() -> Path:
    chosen = os.environ.get("SWE_TASKS_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("swe-tasks")


def path(area: Area, *names: str) -> Path:
    return root().joinpath(area, *names)


def bundled(folder: Literal["tasks", "docker"]) -> Path:
    """One of the project's data folders, in a checkout or inside the installed package."""
    is_checkout = (_PACKAGE.parent / "pyproject.toml").exists() and not (
        _PACKAGE / "_bundled"
    ).exists()
    return _PACKAGE.parent / folder if is_checkout else _PACKAGE / "_bundled" / folder


@cache
def source_hash() -> str:
    """Changes whenever this program does, and with it every cached result."""
    digest = hashlib.sha256()
    for file in sorted([*_PACKAGE.rglob("*.py"), *_PACKAGE.glob("profiles/**/*.h")]):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def lock(name: str) -> FileLock:
    (root() / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(root() / "locks" / name)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder from which a rename into the cache is atomic."""
    with _claiming:
        parent = _own_scratch(root())
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


@contextlib.contextmanager
def creating(target: Path) -> Iterator[Path]:
    """A path to write a file or folder to. It becomes `target` if all goes well."""
    with scratch() as folder:
        yield folder / target.name
        target.parent.mkdir(parents=True, exist_ok=True)
        (folder / target.name).replace(target)


def write(target: Path, text: str) -> None:
    with creating(target) as partial:
        partial.write_text(text, encoding="utf-8")


def read(source: Path, model: type[_Model]) -> _Model | None:
    """None also for an entry that something else has damaged, which is then made again."""
    try:
        return model.model_validate_json(source.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def sweep() -> None:
    """Remove the temporary folders of runs that were killed."""
    for claim in (root() / "tmp").glob("*.lock"):
        with contextlib.suppress(Timeout), FileLock(claim, timeout=0):
            _discard(claim)


@cache
def _own_scratch(cache_root: Path) -> Path:
    (cache_root / "tmp").mkdir(parents=True, exist_ok=True)
    claim = cache_root / "tmp" / f"{os.urandom(6).hex()}.lock"
    held = FileLock(claim, thread_local=False)
    held.acquire()
    atexit.register(held.release)
    atexit.register(_discard, claim)
    return claim.with_suffix("")


def _discard(claim: Path) -> None:
    shutil.rmtree(claim.with_suffix(""), ignore_errors=True)
    with contextlib.suppress(OSError):
        claim.unlink()
