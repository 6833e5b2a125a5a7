"""A task as bytes, for a machine that can't see its folder."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from swe_tasks import cache
from swe_tasks.harness.contract.files import File
from swe_tasks.task import folder as paths
from swe_tasks.task.folder import Task
from swe_tasks.task.origins import commit_archive, git_origin

_RECORDED = (paths.LOCK, paths.EVIDENCE, paths.README)  # by `verify --record`
_AUTHORED = (paths.MANIFEST, paths.INSTRUCTION, paths.SCRIPT, paths.TEST_PATCH, paths.SOLUTION)
# git's own rule: a colon before any slash makes an address, and all else is a path.
_REMOTE = re.compile(r"(?!file:)[^/]+:")


@dataclass(frozen=True, repr=False)
class PackedTask:
    """All of a task that a worker needs."""

    id: str
    files: dict[str, File]  # by their paths in the task's folder
    commits: dict[str, bytes]  # archives of origins that only the sender can reach

    @classmethod
    def of(cls, task: Task, also: Iterable[str] = ()) -> "PackedTask":
        """Pack what verifying a task needs, and `also` these of its files.

        It is read through `Task`, so its limits hold and no link leads outside.
        """
        other_fixes = [*task.other_fixes(paths.WRONG_FIXES), *task.other_fixes(paths.RIGHT_FIXES)]
        files = {}
        for name in (*_AUTHORED, *_RECORDED, *other_fixes, *also):
            if task.has(name):
                files[name] = File.of(task.data(name))
        for name, file in task.base.items():
            if file is not None:
                files[f"{paths.BASE}/{name}"] = file
        return cls(task.id, files, _local_commits(task))

    @contextlib.contextmanager
    def opened(self) -> Iterator[Task]:
        """Unpack the task into a folder that goes when the block ends."""
        for commit, archive in self.commits.items():
            if not commit_archive(commit).exists():
                with cache.creating(commit_archive(commit)) as partial:
                    partial.write_bytes(archive)
        with cache.scratch() as scratch:
            for name, file in self.files.items():
                _write(scratch / self.id / name, file)
            yield Task(scratch / self.id)

    def newly_recorded(self, unpacked: Task) -> dict[str, bytes]:
        """The recorded files that have been added or changed since the task was unpacked."""
        changed = {}
        for name in _RECORDED:
            if not unpacked.has(name):
                continue
            data = unpacked.data(name)
            if name not in self.files or self.files[name].data != data:
                changed[name] = data
        return changed


def _local_commits(task: Task) -> dict[str, bytes]:
    """The archive of the snapshot's commit, by its hash, if its repository is a folder here."""
    repository = task.manifest.snapshot.git
    commit = task.manifest.snapshot.commit
    if not repository or not commit or _REMOTE.match(repository):
        return {}
    if repository.startswith("."):
        repository = os.path.join(task.folder, repository)
    return {commit: git_origin(repository, commit).read_bytes()}


def _write(path: Path, file: File) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if file.is_link:
        os.symlink(file.data, path)
    else:
        path.write_bytes(file.data)
        path.chmod(file.mode & 0o777)
