"""Keep the parts of the cache that grow with each patch under a size."""

import contextlib
import shutil
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from swe_tasks import cache

_LEAST_BYTES = 64 << 10  # what any entry counts as, which also bounds how many there are
_PAUSE_FACTOR = 50  # so that trimming takes at most a fiftieth of the time
_LEAST_PAUSE_SECONDS = 2

_lock = threading.Lock()  # held while one thread trims
_next_trim = 0.0


class _Entry(NamedTuple):
    last_use: float
    size: int
    paths: list[Path]


def trim_now_and_then(max_bytes: int) -> None:
    """`trim`, unless this process has just done that."""
    global _next_trim
    if not _lock.acquire(blocking=False):
        return
    try:
        started = time.monotonic()
        if started >= _next_trim:
            trim(max_bytes)
            pause = _PAUSE_FACTOR * (time.monotonic() - started)
            _next_trim = started + max(pause, _LEAST_PAUSE_SECONDS)
    finally:
        _lock.release()


def trim(max_bytes: int) -> None:
    """Remove the results, logs and objects that were used longest ago, until the rest fit."""
    total = 0
    for entry in sorted(_entries(), reverse=True):
        total += entry.size
        if total > max_bytes:
            for path in entry.paths:
                _remove(path)


def _entries() -> Iterator[_Entry]:
    """Each result with its logs, and each object with its seal."""
    hashes = {file.stem for file in cache.path("results").glob("*.json")}
    hashes.update(folder.name for folder in cache.path("logs").glob("*"))
    for name in hashes:
        yield _entry(cache.path("results", f"{name}.json"), cache.path("logs", name))
    for file in cache.path("objects").glob("*/*"):
        if file.suffix != ".seal":
            yield _entry(cache.seal_file(file), file)


def _entry(*paths: Path) -> _Entry:
    last_use = 0.0
    size = 0
    for path in paths:
        with contextlib.suppress(OSError):  # it is absent, or another run has just removed it
            for file in path.iterdir() if path.is_dir() else [path]:
                info = file.stat()
                last_use = max(last_use, info.st_mtime)
                size += info.st_size
    return _Entry(last_use, max(size, _LEAST_BYTES), list(paths))


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
