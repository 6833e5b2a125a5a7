"""Write a folder whole or not at all, and over nothing but our own files."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from ..errors import UsageError
from ..harness.edits import UNTOUCHED
from ..harness.job import File
from .repository import Tree

RECORD = ".swe-tasks-export"


def check_vacant(folder: Path) -> None:
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise UsageError(f"{folder} is in the way. Name a new or empty folder, or remove it.")


def with_record(files: Tree) -> Tree:
    """`files`, and their hashes, by which a later export knows what it may replace."""
    return {**files, RECORD: File.of(b"".join(_line(name, f.data) for name, f in files.items()))}


def check_exported(folder: Path, paths: Iterable[Path]) -> None:
    """Each of `paths` must be absent, or as the record in `folder` has it."""
    record = (folder / RECORD).read_bytes() if (folder / RECORD).is_file() else b""
    for path in filter(os.path.lexists, paths):
        name = path.relative_to(folder).as_posix()
        if path.is_dir():
            is_ours = bool(record) if path == folder else os.fsencode(f"  {name}/") in record
        else:
            is_ours = name == RECORD or (
                path.is_file() and _line(name, path.read_bytes()) in record
            )
        if path.is_symlink() or not is_ours:
            raise in_the_way(path)


def in_the_way(path: Path) -> UsageError:
    return UsageError(
        f"{path} is in the way: no export wrote it, or it has changed since. "
        "Name another --out, or move it away."
    )


def _line(name: str, data: bytes) -> bytes:
    return os.fsencode(f"{hashlib.sha256(data).hexdigest()}  {name}\n")


def write_folder(folder: Path, files: Tree, replacing: Collection[str] = ()) -> None:
    """Move `files` into `folder` once all are written. The entries named in `replacing` go."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
            new, old = Path(name, "new"), Path(name, "old")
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
        os.utime(path, (UNTOUCHED, UNTOUCHED), follow_symlinks=False)
