"""A task as bytes, for a machine that can't see its folder."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .. import cache
from ..harness.job import File
from ..harness.mirror import Mirror
from ..task import folder as paths
from ..task.folder import Task
from ..task.origins import commit_archive, git_origin

RECORDED = (paths.LOCK, paths.EVIDENCE, paths.README)
_WRITTEN = (paths.MANIFEST, paths.INSTRUCTION, paths.SCRIPT, paths.TEST_PATCH, paths.SOLUTION)
# git's own rule: a colon before any slash makes an address, and all else is a path.
_REMOTE = re.compile(r"(?!file:)[^/]+:")


@dataclass(frozen=True, repr=False)
class Parcel:
    id: str
    files: dict[str, File]
    commits: dict[str, bytes]  # archives of origins that only the sender can reach

    @classmethod
    def of(cls, task: Task) -> "Parcel":
        """Read through `Task`, so that its limits hold and no link leads out of the folder."""
        fixes = [*task.other_fixes(paths.WRONG_FIXES), *task.other_fixes(paths.RIGHT_FIXES)]
        files = {n: File.of(task.data(n)) for n in (*_WRITTEN, *RECORDED, *fixes) if task.has(n)}
        files |= {f"{paths.BASE}/{name}": file for name, file in task.base.items() if file}
        url, commit, commits = task.manifest.snapshot.git, task.manifest.snapshot.commit, {}
        if url and commit and not _REMOTE.match(url):
            source = os.path.join(task.folder, url) if url.startswith(".") else url
            commits[commit] = git_origin(source, commit).read_bytes()
        return cls(task.id, files, commits)

    @contextlib.contextmanager
    def opened(self) -> Iterator[Task]:
        for commit, archive in self.commits.items():
            if not commit_archive(commit).exists():
                with cache.creating(commit_archive(commit)) as partial:
                    partial.write_bytes(archive)
        with cache.scratch() as scratch:
            Mirror(scratch / self.id).sync({**self.files})
            yield Task(scratch / self.id)
