"""The tasks that a change in version control bears on."""

import os
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from swe_tasks.errors import UsageError

# What every verdict rests on: the tool's source, or its pin in a repository of tasks alone.
_TOOL_FILES = (
    "swe_tasks/*",
    "docker/*",
    "scripts/run",
    "scripts/setup",
    "pyproject.toml",
    "requirements*.txt",
    "uv.lock",
    ".github/workflows/*",
)


class _Changes(NamedTuple):
    """What has changed in one repository."""

    paths: set[Path]  # the changed files, and the folders above them
    tool_changed: bool


def changed_since(revision: str, folders: list[Path]) -> list[Path]:
    """The task folders that differ from where HEAD branched off `revision`, committed or not.

    If the tool has changed in a repository, all of its tasks count.
    """
    changes_by_parent: dict[Path, _Changes] = {}
    changed = []
    for folder in folders:
        path = folder.resolve()
        if path.parent not in changes_by_parent:
            changes_by_parent[path.parent] = _find_changes(path.parent, revision)
        changes = changes_by_parent[path.parent]
        if changes.tool_changed or path in changes.paths:
            changed.append(folder)
    return changed


def _find_changes(folder: Path, revision: str) -> _Changes:
    """The changes in the repository that holds `folder`."""
    top = _repository_top(folder)
    names = _changed_files(top, revision)
    paths = set()
    for name in names:
        paths.add(top / name)
        paths.update((top / name).parents)
    return _Changes(paths, tool_changed=any(_is_tool_file(name) for name in names))


def _is_tool_file(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in _TOOL_FILES)


def _repository_top(folder: Path) -> Path:
    from swe_tasks.task.git import Git, GitCommandError  # slow to import

    try:
        return Path(Git(folder).rev_parse("--show-toplevel"))
    except GitCommandError as error:
        stderr = str(error.stderr).strip().removeprefix("stderr: ").strip("'")  # as GitPython wraps
        reason = stderr.partition("\n")[0]
        raise UsageError(
            f"--changed-since needs tasks in a git repository, and in {folder} git says: {reason}"
        ) from None


def _changed_files(top: Path, revision: str) -> list[str]:
    """The files that differ from the merge base, or are untracked, relative to `top`."""
    from swe_tasks.task.git import Git, GitCommandError  # slow to import

    git = Git(top)
    try:
        merge_base = git.merge_base("--end-of-options", revision, "HEAD")
    except GitCommandError:
        raise UsageError(
            f"{top} has no revision {revision!r} that shares history with HEAD. Check its "
            "spelling, or fetch it: a shallow clone needs `git fetch --unshallow`."
        ) from None
    edited = git.diff("--name-only", "--no-renames", "-z", merge_base, "--", stdout_as_string=False)
    untracked = git.ls_files("--others", "--exclude-standard", "-z", stdout_as_string=False)
    names = edited.split(b"\0") + untracked.split(b"\0")
    return [os.fsdecode(name) for name in names if name]
