"""git, through GitPython: a copy of it that no configuration reaches, and commits as origins."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..cache import creating, scratch
from ..errors import MachineError, TaskError
from ..harness.job import SYMLINK
from .snapshot import leads_out, write_archive

try:
    from git import Git, GitCommandError, Repo
except ImportError:
    raise MachineError("git is not on the PATH. Install it.") from None

__all__ = [
    "Git",
    "GitCommandError",
    "Repo",
    "archive_commit",
    "fetch_commit",
    "isolated_git",
    "read_commit",
]

_SUBMODULE = 0o160000


def forget_callers_repository() -> None:
    """git sets these for a hook, and they would turn every command to the hook's repository."""
    for name in ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY"):
        os.environ.pop(name, None)


def isolated_git(folder: Path) -> Git:
    """git in `folder`, deaf to the caller's configuration and to any repository above it."""
    git = Git(folder)
    git.update_environment(
        GIT_CONFIG_GLOBAL=os.devnull,
        GIT_CONFIG_NOSYSTEM="1",
        GIT_CONFIG_COUNT="0",
        GIT_CONFIG_PARAMETERS="",
        GIT_ATTR_NOSYSTEM="1",
        XDG_CONFIG_HOME=os.devnull,
        GIT_CEILING_DIRECTORIES=str(folder.parent),
        GIT_DIR=str(folder / ".git"),
        GIT_WORK_TREE=str(folder),
        GIT_INDEX_FILE=str(folder / ".git/index"),
    )
    return git


def read_commit(repo: Repo, commit: str) -> Iterator[tuple[str, int, bytes]]:
    """Each file's path, mode and content, without submodules or links that leave the tree."""
    listing = repo.git.ls_tree("-rz", "--full-tree", commit, stdout_as_string=False)
    blobs = {}
    for row in filter(None, listing.split(b"\0")):
        facts, _, name = row.partition(b"\t")
        mode, _, blob = facts.decode().split()
        path = os.fsdecode(name)
        is_safe = {"..", ".git", "__pycache__"}.isdisjoint(path.lower().split("/"))
        if int(mode, 8) != _SUBMODULE and is_safe:
            blobs[path] = int(mode, 8), blob

    def read(path: str) -> bytes:
        return repo.git.get_object_data(blobs[path][1])[3]

    links = {path: os.fsdecode(read(path)) for path, (mode, _) in blobs.items() if mode == SYMLINK}
    for path, (mode, _) in blobs.items():
        if not leads_out(path, links.get):
            yield path, mode, read(path)


def archive_commit(repo: Repo, commit: str, target: Path) -> None:
    with creating(target) as partial:
        write_archive(partial, read_commit(repo, commit))


def fetch_commit(url: str, commit: str, target: Path) -> None:
    """Archive one commit of `url`. The caller's git configuration gives credentials and proxies."""
    forget_callers_repository()
    with scratch() as folder, Repo.init(folder, bare=True) as repo:
        repo.git.update_environment(
            GIT_TERMINAL_PROMPT="0", GIT_ALLOW_PROTOCOL="https:http:ssh:git:file"
        )
        try:
            repo.git.fetch("--depth=1", "--", url, commit)
        except GitCommandError as error:
            said = str(error.stderr).strip().removeprefix("stderr: ").strip("'\n")
            if "not our ref" in said:
                raise TaskError(f"task.toml: {url} has no commit {commit}. Correct it.") from None
            raise MachineError(
                f"could not fetch {commit} from {url}: {said}\n"
                "Check the address under [snapshot], and the network."
            ) from None
        archive_commit(repo, commit, target)
