"""Make a commit the snapshot of a new task."""

import logging

from swe_tasks import cache
from swe_tasks.authoring.writer import write_base
from swe_tasks.errors import UsageError
from swe_tasks.task.folder import BASE, MAX_BASE_BYTES, Task
from swe_tasks.task.git import Repo, archive_commit, read_commit
from swe_tasks.task.manifest import Origin
from swe_tasks.task.origins import commit_archive
from swe_tasks.task.snapshot import Snapshot

from .addresses import public_url

logger = logging.getLogger(__name__)

SMALL_BYTES = 10 << 20
_GENERATED_BYTES = 1 << 20  # kept free in base/, for files that are added later


def take_snapshot(task: Task, repo: Repo, commit: str, url: str | None) -> Origin:
    """Put a small commit into base/. Name a large one by `url`, and keep it in the cache."""
    url = public_url(url or "")
    size = commit_bytes(repo, commit)
    limit = SMALL_BYTES if url else MAX_BASE_BYTES
    if size <= limit:
        logger.info("%s: copying commit %s (%d bytes) into %s/", task.id, commit[:12], size, BASE)
        write_base(task, read_commit(repo, commit))
        return Origin()
    if not url:
        raise UsageError(
            f"commit {commit[:12]} holds {size >> 20} MB, which is too much for {BASE}/, and the "
            "repository has no address to name in its place. Add one: git remote add origin URL."
        )
    logger.info("%s: naming commit %s (%d bytes) by %s", task.id, commit[:12], size, url)
    cache_commit(repo, commit)
    return Origin(git=url, commit=commit)


def cache_commit(repo: Repo, commit: str) -> None:
    """Put a commit's archive into the cache, where a task that names it finds it."""
    archive = commit_archive(commit)
    with cache.lock(archive.name):
        if not archive.exists():
            archive_commit(repo, commit, archive)


def room_in_base(repo: Repo, commit: str, url: str | None) -> int:
    """The bytes that `take_snapshot` leaves for further files in base/."""
    size = commit_bytes(repo, commit)
    is_named = public_url(url or "") and size > SMALL_BYTES
    return MAX_BASE_BYTES - _GENERATED_BYTES - (0 if is_named else size)


def open_snapshot(task: Task, origin: Origin) -> Snapshot:
    """The snapshot for which `take_snapshot` has returned `origin`. It needs no manifest."""
    archive = commit_archive(origin.commit) if origin.commit else None
    return Snapshot(archive, task.base)


def commit_bytes(repo: Repo, commit: str) -> int:
    """The size of all the files of a commit."""
    listing = repo.git.ls_tree("-rlz", "--full-tree", commit, stdout_as_string=False)
    total = 0
    for row in listing.split(b"\0"):
        if not row:
            continue
        _mode, kind, _hash, size = row.split()[:4]
        if kind != b"blob":
            continue
        if not size.isdigit():
            raise UsageError(f"the clone lacks files of commit {commit[:12]}. Use a full clone.")
        total += int(size)
    return total
