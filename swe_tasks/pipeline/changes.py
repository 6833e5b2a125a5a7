"""The tasks that a change in version control bears on."""

import os
from fnmatch import fnmatch
from pathlib import Path

from ..errors import UsageError

# What every verdict rests on: the tool's source, or its pin in a repository of tasks alone.
_TOOL = (
    "swe_tasks/*",
    "docker/*",
    "scripts/run",
    "scripts/setup",
    "pyproject.toml",
    "requirements*.txt",
    "uv.lock",
    ".github/workflows/*",
)


def changed_since(revision: str, folders: list[Path]) -> list[Path]:
    """Those that differ from where HEAD branched off `revision`, committed or not."""
    real = {folder: folder.resolve() for folder in folders}
    touched = {
        parent: _touched(parent, revision) for parent in {path.parent for path in real.values()}
    }
    return [
        folder
        for folder, path in real.items()
        if (paths := touched[path.parent]) is None or path in paths
    ]


def _touched(place: Path, revision: str) -> set[Path] | None:
    """Changed files and the folders above them. None stands for everything."""
    top, names = _changed_files(place, revision)
    if any(fnmatch(name, pattern) for name in names for pattern in _TOOL):
        return None
    return {path for name in names for path in (top / name, *(top / name).parents)}


def _changed_files(place: Path, revision: str) -> tuple[Path, list[str]]:
    from ..task.repository import Git, GitCommandError  # slow to import

    try:
        top = Path(Git(place).rev_parse("--show-toplevel"))
    except GitCommandError as error:
        said = str(error.stderr).strip().removeprefix("stderr: ").strip("'").partition("\n")[0]
        raise UsageError(
            f"--changed-since needs tasks in a git repository, and in {place} git says: {said}"
        ) from None
    git = Git(top)
    try:
        fork = git.merge_base("--end-of-options", revision, "HEAD")
    except GitCommandError:
        raise UsageError(
            f"{top} has no revision {revision!r} that shares history with HEAD. Check its "
            "spelling, or fetch it: a shallow clone needs `git fetch --unshallow`."
        ) from None
    listings = (
        git.diff("--name-only", "--no-renames", "-z", fork, "--", stdout_as_string=False),
        git.ls_files("--others", "--exclude-standard", "-z", stdout_as_string=False),
    )
    return top, [os.fsdecode(name) for name in b"\0".join(listings).split(b"\0") if name]
