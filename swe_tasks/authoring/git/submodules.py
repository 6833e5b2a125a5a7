"""List a commit's submodules, and find their commits on this machine."""

import os
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from swe_tasks.task.git import Repo

from .addresses import public_url
from .places import Place, has_remote_host, local_folder

_MODE = b"160000 "
# What a relative address can't climb above: a URL's scheme and host, or ssh's `host:`.
_ADDRESS_ROOT = re.compile(r"[a-z+]+://[^/]*/|[^/:]+:|/")


@dataclass(frozen=True)
class Submodule:
    """A commit of another repository, at a path. `name` and `url` come from .gitmodules."""

    path: str
    commit: str
    name: str
    url: str


def list_submodules(repo: Repo, commit: str) -> list[Submodule]:
    """The submodules of `commit`, without theirs."""
    # -d lists them beside the folders, and spares us the files.
    listing = repo.git.ls_tree("-rdz", "--full-tree", commit, stdout_as_string=False)
    commits = {}
    for row in listing.split(b"\0"):
        if row.startswith(_MODE):
            details, _, path = row.partition(b"\t")
            commits[os.fsdecode(path)] = details.split()[2].decode()
    if not commits:
        return []
    declared = _declarations(repo, commit)
    return [
        Submodule(path, pinned, *declared.get(path, (path, "")))
        for path, pinned in commits.items()
        if _stays_inside(path) and ".git" not in path.lower().split("/")
    ]


def place_of_submodule(repo: Repo, parent: Place, submodule: Submodule) -> Place:
    """Where a submodule of `parent` may be: in the user's clone, or at its own address."""
    address = _whole_address(submodule.url, parent.address)
    folders = []
    if _stays_inside(submodule.name):
        folders += [git_dir / "modules" / submodule.name for git_dir in parent.git_dirs]
    work_tree = None
    if parent.work_tree:
        folder = parent.work_tree.resolve() / submodule.path
        if os.path.realpath(folder) == str(folder):  # a link could lead to any repository
            work_tree = folder
            folders.append(folder / ".git")
    named_folder = local_folder(address)
    if named_folder and parent.is_own:
        folders += [named_folder / ".git", named_folder, Path(f"{named_folder}.git")]
    git_dirs = tuple(folder for folder in folders if os.path.isdir(folder / "objects"))
    is_own = parent.is_own and not public_url(address)
    if any(has_remote_host(repo, git_dir) for git_dir in git_dirs):
        is_own = False
    return Place(address, git_dirs, work_tree, is_own)


def _declarations(repo: Repo, commit: str) -> dict[str, tuple[str, str]]:
    """The name and the URL for each path in the commit's .gitmodules."""
    listing = repo.git.config(
        f"--blob={commit}:.gitmodules", "--no-includes", "--list", "-z", with_exceptions=False
    )
    values = {}
    for setting in listing.split("\0"):
        key, _, value = setting.partition("\n")
        values[key] = value
    declared = {}
    for key, path in values.items():
        found = re.fullmatch(r"submodule\.(.+)\.path", key)
        if found:
            name = found[1]
            declared[posixpath.normpath(path)] = (name, values.get(f"submodule.{name}.url", ""))
    return declared


def _whole_address(url: str, parent_address: str) -> str:
    """A submodule's URL. One that starts with ./ or ../ is relative to its parent's."""
    if not url.startswith(("./", "../")):
        return url
    root = _ADDRESS_ROOT.match(parent_address)
    if not root:
        return ""
    path = posixpath.normpath(posixpath.join(parent_address[root.end() :], url))
    return root[0] + path if ".." not in path.split("/") else ""


def _stays_inside(path: str) -> bool:
    return {"", ".", ".."}.isdisjoint(path.split("/"))
