"""Run git through GitPython, and turn a commit into an origin's archive.

`Repo` and `isolated_git` ignore the caller's settings, and the repository that their environment
names. Plain `Git` does not, so it is for questions about the caller's own working tree.
"""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from swe_tasks.cache import creating, scratch
from swe_tasks.errors import MachineError, TaskError
from swe_tasks.harness.contract.files import SYMLINK

from .git_settings import IGNORED_VARIABLES, LIST_SETTINGS, own_variables
from .manifest import MANIFEST
from .snapshot import leads_out, write_archive

try:
    from git import Git, GitCommandError
    from git import Repo as GitPythonRepo
except ImportError:
    raise MachineError("git is not on the PATH", "Install it.") from None

__all__ = [
    "Git",
    "GitCommandError",
    "Repo",
    "archive_commit",
    "fetch_commit",
    "init_bare",
    "isolated_git",
    "read_commit",
]

logger = logging.getLogger(__name__)

_SUBMODULE = 0o160000
_SKIPPED_NAMES = frozenset({"..", ".git", "__pycache__"})  # as any part of a path
# git sets these for a hook, and they would turn every command to the hook's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY")


class _OwnGit(Git):
    """git without the variables that name the caller's repository, or change what git makes."""

    def execute(self, command: Any, *arguments: Any, **options: Any) -> Any:
        # GitPython can add to a command's environment, but not take away from it.
        unset = []
        for name in (*_REPOSITORY_VARIABLES, *IGNORED_VARIABLES):
            if name in os.environ and name not in self.environment():
                unset += ["-u", name]
        if unset:
            command = ["env", *unset, *command]
        return super().execute(command, *arguments, **options)


class Repo(GitPythonRepo):
    """The repository in a folder, whichever other one the caller's environment names.

    GitPython reads that environment when it opens a repository, so this corrects what it took.
    """

    GitCommandWrapperType = _OwnGit

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.git.update_environment(**dict.fromkeys(_REPOSITORY_VARIABLES))
        # GitPython's own choice expands `$NAME` in the path, and misses some bare repositories.
        self.git._working_dir = self.git_dir
        _ignore_users_settings(self.git)

    def __enter__(self) -> Self:
        return self

    @property
    def common_dir(self) -> str:
        """The folder with the objects and refs. A linked worktree shares its main clone's."""
        pointer = Path(self.git_dir, "commondir")
        if not pointer.exists():
            return os.fspath(self.git_dir)
        return os.path.join(self.git_dir, os.fsdecode(pointer.read_bytes()).rstrip("\r\n"))

    @property
    def bare(self) -> bool:
        """Whether it has no working tree."""
        setting = self.git.config("--file=config", "--bool", "core.bare", with_exceptions=False)
        return bool(setting == "true")


def _ignore_users_settings(git: Git) -> None:
    """Leave `git` only those of the user's settings that say how to reach a repository."""
    listing = git.config(*LIST_SETTINGS, with_exceptions=False)
    git.update_environment(**own_variables(listing))


def init_bare(folder: Path) -> None:
    """Make `folder` an empty bare repository, in git's default formats and without hooks."""
    folder.mkdir(parents=True, exist_ok=True)
    git = _OwnGit(folder)
    git.update_environment(**own_variables(""))
    git.init("--bare", "--template=", "--object-format=sha1")


def isolated_git(folder: Path) -> Git:
    """git in `folder`, deaf to the caller's configuration and to any repository above it."""
    git = _OwnGit(folder)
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


class _Blob(NamedTuple):
    mode: int
    object_id: str


def read_commit(repo: Repo, commit: str) -> Iterator[tuple[str, int, bytes]]:
    """Each file's path, mode and content, without submodules or links that leave the tree."""
    blobs = _list_blobs(repo, commit)
    link_targets = {}
    for path, blob in blobs.items():
        if blob.mode == SYMLINK:
            link_targets[path] = os.fsdecode(_read_blob(repo, blob))
    for path, blob in blobs.items():
        if not leads_out(path, link_targets.get):
            yield path, blob.mode, _read_blob(repo, blob)


def _list_blobs(repo: Repo, commit: str) -> dict[str, _Blob]:
    """The commit's files and links that a snapshot may hold, by path."""
    listing = repo.git.ls_tree("-rz", "--full-tree", commit, stdout_as_string=False)
    blobs = {}
    for row in listing.split(b"\0")[:-1]:  # each row ends in a NUL
        details, _, name = row.partition(b"\t")
        octal_mode, _, object_id = details.decode().split()
        mode = int(octal_mode, 8)
        path = os.fsdecode(name)
        if mode != _SUBMODULE and _SKIPPED_NAMES.isdisjoint(path.lower().split("/")):
            blobs[path] = _Blob(mode, object_id)
    return blobs


def _read_blob(repo: Repo, blob: _Blob) -> bytes:
    *_, data = repo.git.get_object_data(blob.object_id)
    return data


def archive_commit(repo: Repo, commit: str, target: Path) -> None:
    """Write a commit's files into the archive `target`, whole or not at all."""
    with creating(target) as partial:
        write_archive(partial, read_commit(repo, commit))


def _new_bare_repo(folder: Path) -> Repo:
    init_bare(folder)
    return Repo(folder)


def fetch_commit(url: str, commit: str, target: Path) -> None:
    """Archive one commit of `url`. The caller's git configuration gives credentials and proxies."""
    logger.info("Fetching commit %s", commit)  # not the URL, which may hold credentials
    with scratch() as folder, _new_bare_repo(folder) as repo:
        repo.git.update_environment(
            GIT_TERMINAL_PROMPT="0", GIT_ALLOW_PROTOCOL="https:http:ssh:git:file"
        )
        try:
            repo.git.fetch("--depth=1", "--", url, commit)
        except GitCommandError as error:
            git_stderr = str(error.stderr).strip().removeprefix("stderr: ").strip("'\n")
            if "not our ref" in git_stderr:
                raise TaskError(
                    f"{url} has no commit {commit}", "Correct it.", file=MANIFEST
                ) from None
            raise MachineError(
                f"could not fetch {commit} from {url}: {git_stderr}\n"
                "Check the address under [snapshot], and the network."
            ) from None
        archive_commit(repo, commit, target)
