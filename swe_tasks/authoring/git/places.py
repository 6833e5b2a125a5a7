"""Where a repository lies and where it came from, which says where its other parts are."""

import os
from dataclasses import dataclass
from pathlib import Path

from swe_tasks.task.git import Repo

from .addresses import public_url


class UnavailableError(Exception):
    """A submodule or an LFS file can't be had. The message says why, as a clause."""


@dataclass(frozen=True)
class Place:
    """The folders and the address of one repository, or of one submodule."""

    address: str  # may hold credentials: never show it
    git_dirs: tuple[Path, ...]  # where git keeps its submodules and LFS files
    work_tree: Path | None
    # It was made on this machine. A stranger's repository must not name folders for us to read.
    is_own: bool


def place_of_clone(clone: Repo, remote: str, *, is_from_url: bool) -> Place:
    """The place of the repository that the user has named."""
    git_dirs = (Path(clone.git_dir), Path(clone.common_dir))
    work_tree = Path(clone.working_tree_dir) if clone.working_tree_dir else None
    return Place(
        address=remote or str(work_tree or clone.git_dir),
        git_dirs=git_dirs,
        work_tree=work_tree,
        is_own=not is_from_url and not has_remote_host(clone, Path(clone.common_dir)),
    )


def has_remote_host(repo: Repo, git_dir: Path) -> bool:
    """Whether a remote of the repository in `git_dir` is on another machine. `repo` runs git."""
    listing = repo.git.config(
        f"--file={git_dir / 'config'}", "--get-regexp", r"^remote\..*\.url$", with_exceptions=False
    )
    return any(public_url(line.partition(" ")[2]) for line in listing.splitlines())


def local_folder(address: str) -> Path | None:
    """The folder that an address names, if it is a whole path or a file:// URL."""
    path = address.removeprefix("file://")
    return Path(path) if os.path.isabs(path) else None
