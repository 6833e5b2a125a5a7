"""The cache folder. Entries appear whole or not at all, so several runs can share it.

A crash or a bad copy of the folder can still damage one. So JSON is validated as it is read, and
other files are sealed.
"""

import atexit
import contextlib
import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar, get_args

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from . import settings

Area = Literal["results", "logs", "objects", "pins", "origins", "environments", "wheels", "images"]
AREAS: tuple[Area, ...] = get_args(Area)

_Model = TypeVar("_Model", bound=BaseModel)
_PACKAGE = Path(__file__).parent
_scratch_lock = threading.Lock()  # so that two threads don't each claim a temporary folder


def root() -> Path:
    """The cache folder."""
    return settings.current().cache_folder


def path(area: Area, *names: str) -> Path:
    """The place of an entry, which need not exist."""
    return root().joinpath(area, *names)


def bundled(folder: Literal["tasks", "docker"]) -> Path:
    """One of the project's data folders, in a checkout or inside the installed package."""
    installed = _PACKAGE / "_bundled"
    if (_PACKAGE.parent / "pyproject.toml").exists() and not installed.exists():
        return _PACKAGE.parent / folder
    return installed / folder


@cache
def source_hash() -> str:
    """A hash of this program's source, so that no result outlives a change to it."""
    digest = hashlib.sha256()
    for parent, folders, files in os.walk(_PACKAGE):
        folders[:] = sorted(filter(_is_source, folders))
        for name in sorted(filter(_is_source, files)):
            file = Path(parent, name)
            digest.update(os.fsencode(file.relative_to(_PACKAGE).as_posix()))
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def _is_source(name: str) -> bool:
    """Whether a checkout and an installed package both have this file or folder of the package."""
    return name not in ("__pycache__", "_bundled") and not name.startswith(".")


def lock(name: str) -> FileLock:
    """A lock that all runs on this cache share."""
    (root() / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(root() / "locks" / name)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder from which a rename into the cache is atomic."""
    with _scratch_lock:
        parent = _own_scratch(root())
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


@contextlib.contextmanager
def creating(target: Path) -> Iterator[Path]:
    """A path to write a file or folder to. It becomes `target` if all goes well."""
    with scratch() as folder:
        partial = folder / target.name
        yield partial
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.replace(target)


def write(target: Path, text: str) -> None:
    """Write a text file whole or not at all."""
    with creating(target) as partial:
        partial.write_text(text, encoding="utf-8")


def read(source: Path, model: type[_Model]) -> _Model | None:
    """An entry, or None if it is absent or damaged, so that it is made again."""
    try:
        return model.model_validate_json(source.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def seal(file: Path) -> None:
    """Note, in a file beside it, that an entry is whole as it stands."""
    with contextlib.suppress(OSError):  # without the note, the entry is checked or made again
        with file.open("r+b") as entry:
            os.fsync(entry.fileno())  # or the note might outlive its content in a crash
        write(seal_file(file), _size_and_time(file))


def is_sealed(file: Path) -> bool:
    """Whether an entry is there, and as it was when it was sealed."""
    try:
        return seal_file(file).read_bytes() == _size_and_time(file).encode()
    except FileNotFoundError:
        return False


def is_whole(file: Path, check: Callable[[Path], bool]) -> bool:
    """Whether an entry is there and passes `check`, which runs once unless the entry changes."""
    if is_sealed(file):
        return True
    if not file.exists() or not check(file):
        return False
    seal(file)
    return True


def note_use(file: Path) -> None:
    """Give a result or a seal the present time, by which old entries are told from new ones."""
    with contextlib.suppress(OSError):
        os.utime(file)


def seal_file(file: Path) -> Path:
    """The note that `seal` writes beside an entry."""
    return file.with_name(f"{file.name}.seal")


def _size_and_time(file: Path) -> str:
    info = file.stat()
    return f"{info.st_size} {info.st_mtime_ns}"


def sweep() -> None:
    """Remove the temporary folders of runs that were killed."""
    for claim in (root() / "tmp").glob("*.lock"):
        with contextlib.suppress(Timeout), FileLock(claim, timeout=0):
            _discard(claim)


@cache
def _own_scratch(cache_root: Path) -> Path:
    """This process's temporary folder. A lock beside it shows `sweep` that it is in use."""
    (cache_root / "tmp").mkdir(parents=True, exist_ok=True)
    claim = cache_root / "tmp" / f"{os.urandom(6).hex()}.lock"
    held = FileLock(claim, thread_local=False)
    held.acquire()
    atexit.register(held.release)
    atexit.register(_discard, claim)
    return claim.with_suffix("")


def _discard(claim: Path) -> None:
    """Remove a temporary folder, given its lock file, and then that file."""
    shutil.rmtree(claim.with_suffix(""), ignore_errors=True)
    with contextlib.suppress(OSError):
        claim.unlink()
