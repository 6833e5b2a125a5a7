"""Write a new task folder: whole or not at all, and never over another."""

import contextlib
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import tomlkit

from .. import cache
from ..errors import UsageError
from ..task.folder import BASE, MANIFEST, MAX_BASE_BYTES, Task
from ..task.manifest import Manifest, Origin
from ..task.origins import commit_archive
from ..task.repository import archive_commit, isolated_git, read_commit

if TYPE_CHECKING:
    from git import Repo

SMALL_BYTES = 10 << 20

# These outrank the rules of whichever repository the task is committed to.
GIT_RULE_FILES = {
    ".gitattributes": "# A task is hashed and patched byte for byte.\n* -text -filter -ident\n",
    ".gitignore": "# Every file of a task counts.\n!*\n__pycache__/\n",
}
_CONVERTS = re.compile(rb"^[^#\n]*\s(text|eol|crlf|filter|ident|working-tree-encoding)\b", re.M)


@contextlib.contextmanager
def new_task(target: Path) -> Iterator[Task]:
    """An empty task to fill in. It appears at `target` if the block ends without an exception."""
    check_free(target)
    with cache.scratch() as scratch:
        draft = Task(scratch / target.name)
        draft.folder.mkdir()
        yield draft
        publish(draft, target)


def check_free(target: Path) -> None:
    if target.parent.is_file():
        raise UsageError(f"{target.parent} is a file. Give a folder to --into.")
    if os.path.lexists(target):
        raise UsageError(f"{target} already exists. Remove it, or give another folder to --into.")


def publish(draft: Task, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # The draft may be on another file system, and only a rename is atomic.
    with tempfile.TemporaryDirectory(prefix=".swe-tasks-", dir=target.parent) as beside:
        ready = Path(shutil.move(draft.folder, beside))
        check_free(target)
        ready.rename(target)  # fails if another run has put a task there since


def write_manifest(task: Task, manifest: Manifest) -> None:
    """Only what differs from the defaults is written."""
    document = tomlkit.item(manifest.model_dump(exclude_defaults=True))
    for table in document.values():
        for value in table.values() if isinstance(table, dict) else ():
            if isinstance(value, tomlkit.items.Array):
                value.multiline(len(value) > 1)
    task.write(MANIFEST, document.as_string())


def public_url(address: str) -> str | None:
    """`address` as anyone can fetch it: without credentials, and None for a local path."""
    found = re.fullmatch(r"(https?|git|ssh)://(?:[^/]*@)?([^/?#]+)/([^?#]+).*", address)
    scheme, host, path = found.groups() if found else ("ssh", "", "")
    if not found and (short := re.fullmatch(r"(?:[^/@]+@)?([^/:@]{2,}):(?!//)/?(.+)", address)):
        host, path = short.groups()
    if scheme == "ssh":
        scheme, host = "https", host.partition(":")[0]
    return f"{scheme}://{host}/{path.rstrip('/')}" if host else None


def take_snapshot(task: Task, repo: "Repo", commit: str, url: str | None) -> Origin:
    """Put a small commit into base/. Name a large one by `url`, and keep it in the cache."""
    url = public_url(url or "")
    archive = commit_archive(commit)
    rows = repo.git.ls_tree("-rlz", "--full-tree", commit, stdout_as_string=False).split(b"\0")
    sizes = [row.split()[3] for row in rows if row and row.split()[1] == b"blob"]
    if not all(map(bytes.isdigit, sizes)):
        raise UsageError(f"the clone lacks files of commit {commit[:12]}. Use a full clone.")
    size = sum(map(int, sizes))
    if size <= (SMALL_BYTES if url else MAX_BASE_BYTES):
        write_base(task, read_commit(repo, commit))
        return Origin()
    if not url:
        raise UsageError(
            f"commit {commit[:12]} holds {size >> 20} MB, which is too much for {BASE}/, and the "
            "repository has no address to name in its place. Add one: git remote add origin URL."
        )
    with cache.lock(archive.name):
        if not archive.exists():
            archive_commit(repo, commit, archive)
    return Origin(git=url, commit=commit)


def write_base(task: Task, files: Iterable[tuple[str, int, bytes]]) -> None:
    """Write each path, mode and content into base/, in a way that survives a `git add`.

    Rules inside base/ outrank all others, so those that would lose or alter a file are left out.
    """
    base, links = task.folder / BASE, {}
    base.mkdir(exist_ok=True)
    for name, mode, data in files:
        path = base / name
        if path.name == ".gitattributes" and _CONVERTS.search(data):
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(mode):
            links[path] = os.fsdecode(data)  # last, so that nothing is written through one
            continue
        path.write_bytes(data)
        path.chmod(0o755 if mode & 0o100 else 0o644)
    for path, target in links.items():
        path.symlink_to(target)
    # Also those of an earlier call: they are apt to match generated files that are added later.
    ignore_files = [path for path in base.rglob(".gitignore") if path.is_file()]
    if ignore_files and _ignores_own_files(base):
        for path in ignore_files:
            path.unlink()
    for name, rules in GIT_RULE_FILES.items():
        task.write(name, rules)
    vars(task).pop("base", None)


def _ignores_own_files(folder: Path) -> bool:
    git = isolated_git(folder)
    git.init("--template=")
    try:
        return bool(git.ls_files("--others", "--ignored", "--exclude-standard"))
    finally:
        shutil.rmtree(folder / ".git")
