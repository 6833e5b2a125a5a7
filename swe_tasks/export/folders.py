"""Write a folder whole or not at all, and over nothing but our own files."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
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


def write_hash_list(folder: Path, names: Iterable[str]) -> None:
    """List the hashes of files in `folder`, by which a later export knows what it may replace."""
    lines = [_hash_line(name, folder / name) for name in names]
    write_files(folder, {HASH_LIST: File.of(b"".join(lines))})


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
    return path.is_file() and _hash_line(name, path) in hash_list


def in_the_way(path: Path) -> UsageError:
    """The error for a path that an export must not replace."""
    return UsageError(
        f"{path} is in the way: no export wrote it, or it has changed since. "
        "Name another --out, or move it away."
    )


def _hash_line(name: str, file: Path) -> bytes:
    with file.open("rb") as source:
        return os.fsencode(f"{hashlib.file_digest(source, 'sha256').hexdigest()}  {name}\n")


def write_folder(folder: Path, files: Tree) -> None:
    """Move `files` into `folder` once all are written."""
    with staging(folder) as new:
        write_files(new, files)


@contextlib.contextmanager
def staging(folder: Path, replacing: Iterable[str] = ()) -> Iterator[Path]:
    """A folder to write to. If all goes well, its entries move into `folder`.

    They take the place of the entries named in `replacing`. A single file needs no naming.
    """
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
            new = Path(name, "new")
            old = Path(name, "old")
            new.mkdir()
            old.mkdir()
            yield new
            moves = [(folder / entry, old / entry) for entry in replacing]
            moves += [(path, folder / path.name) for path in sorted(new.iterdir())]
            _move_all_or_none(moves)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
    """Rename each source to its target. After a failure or Ctrl-C, move them back."""
    started = []
    try:
        for source, target in moves:
            started.append((source, target))
            source.replace(target)
    except BaseException:
        # Once the last has moved, the work is done. It may have taken a file's place.
        is_done = len(started) == len(moves) and not os.path.lexists(moves[-1][0])
        for source, target in reversed(started):
            if not is_done and not os.path.lexists(source) and os.path.lexists(target):
                target.replace(source)
        raise


def write_files(folder: Path, files: Tree) -> None:
    """Write `files` into `folder`, with the same times on every machine."""
    for name, file in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.is_link:
            path.symlink_to(os.fsdecode(file.data))
        else:
            path.write_bytes(file.data)
            path.chmod(file.mode & 0o777)
        os.utime(path, (CHECKOUT_MTIME, CHECKOUT_MTIME), follow_symlinks=False)
