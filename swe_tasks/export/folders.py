"""Write a folder whole or not at all, and over nothing but our own files."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from swe_tasks.errors import UsageError
from swe_tasks.harness.contract.files import File
from swe_tasks.harness.contract.paths import CHECKOUT_MTIME

from .git_objects import Tree

HASH_LIST = ".swe-tasks-export"


def check_vacant(folder: Path) -> None:
    """Raise unless `folder` is absent or empty."""
    is_empty = folder.is_dir() and not any(folder.iterdir())
    if os.path.lexists(folder) and not is_empty:
        raise UsageError(f"{folder} is in the way. Name a new or empty folder, or remove it.")


def with_hash_list(files: Tree) -> Tree:
    """`files`, and a list of their hashes, by which a later export knows what it may replace."""
    lines = [_hash_line(name, file.data) for name, file in files.items()]
    return {**files, HASH_LIST: File.of(b"".join(lines))}


def check_exported(folder: Path, paths: Iterable[Path]) -> None:
    """Raise unless each of `paths` is absent, or as the hash list in `folder` has it."""
    hash_list = b""
    if (folder / HASH_LIST).is_file():
        hash_list = (folder / HASH_LIST).read_bytes()
    for path in paths:
        if os.path.lexists(path) and not _is_exported(path, folder, hash_list):
            raise in_the_way(path)


def _is_exported(path: Path, folder: Path, hash_list: bytes) -> bool:
    if path.is_symlink():
        return False
    name = path.relative_to(folder).as_posix()
    if path.is_dir():
        if path == folder:
            return bool(hash_list)
        return os.fsencode(f"  {name}/") in hash_list
    if name == HASH_LIST:
        return True
    return path.is_file() and _hash_line(name, path.read_bytes()) in hash_list


def in_the_way(path: Path) -> UsageError:
    """The error for a path that an export must not replace."""
    return UsageError(
        f"{path} is in the way: no export wrote it, or it has changed since. "
        "Name another --out, or move it away."
    )


def _hash_line(name: str, data: bytes) -> bytes:
    return os.fsencode(f"{hashlib.sha256(data).hexdigest()}  {name}\n")


def write_folder(folder: Path, files: Tree, replacing: Collection[str] = ()) -> None:
    """Move `files` into `folder` once all are written. The entries named in `replacing` go."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
            new = Path(name, "new")
            old = Path(name, "old")
            _write(new, files)
            old.mkdir()
            for entry in replacing:
                (folder / entry).rename(old / entry)
            for path in list(new.iterdir()):
                path.rename(folder / path.name)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _write(folder: Path, files: Tree) -> None:
    for name, file in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.is_link:
            path.symlink_to(os.fsdecode(file.data))
        else:
            path.write_bytes(file.data)
            path.chmod(file.mode & 0o777)
        os.utime(path, (CHECKOUT_MTIME, CHECKOUT_MTIME), follow_symlinks=False)
