"""Write a new task folder: whole or not at all, and never over another."""

import contextlib
import logging
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import tomlkit

from swe_tasks import cache
from swe_tasks.errors import UsageError
from swe_tasks.task.folder import BASE, MANIFEST, Task
from swe_tasks.task.git import isolated_git
from swe_tasks.task.manifest import Manifest

logger = logging.getLogger(__name__)

# These outrank the rules of whichever repository the task is committed to.
GIT_RULE_FILES = {
    ".gitattributes": "# A task is hashed and patched byte for byte.\n* -text -filter -ident\n",
    ".gitignore": "# Every file of a task counts.\n!*\n__pycache__/\n",
}
# A line of a .gitattributes that makes git change the bytes of files.
_CONVERTS = re.compile(rb"^[^#\n]*\s(text|eol|crlf|filter|ident|working-tree-encoding)\b", re.M)


@contextlib.contextmanager
def new_task(target: Path) -> Iterator[Task]:
    """An empty task to fill in. It appears at `target` if the block ends without an exception."""
    check_free(target)
    with draft_task(target.name) as draft:
        yield draft
        publish(draft, target)


@contextlib.contextmanager
def draft_task(task_id: str) -> Iterator[Task]:
    """An empty task in a temporary folder. It is lost with the block, unless it is published."""
    with cache.scratch() as scratch:
        draft = Task(scratch / task_id)
        draft.folder.mkdir()
        yield draft


def check_free(target: Path) -> None:
    """Raise a `UsageError` if something is in the way of a new task at `target`."""
    if target.parent.is_file():
        raise UsageError(f"{target.parent} is a file. Give a folder to --into.")
    if os.path.lexists(target):
        raise UsageError(f"{target} already exists. Remove it, or give another folder to --into.")


def publish(draft: Task, target: Path) -> None:
    """Move a finished draft to `target`, where it appears all at once."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # The draft may be on another file system, and only a rename is atomic.
    with tempfile.TemporaryDirectory(prefix=".swe-tasks-", dir=target.parent) as beside:
        ready = Path(shutil.move(draft.folder, beside))
        check_free(target)
        ready.rename(target)  # fails if another run has put a task there since
    logger.info("wrote %s", target)


def write_manifest(task: Task, manifest: Manifest) -> None:
    """Write task.toml, with only what differs from the defaults."""
    document = tomlkit.item(manifest.model_dump(exclude_defaults=True))
    tables = [value for value in document.values() if isinstance(value, dict)]
    for table in tables:
        for value in table.values():
            if isinstance(value, tomlkit.items.Array):
                value.multiline(len(value) > 1)
    task.write(MANIFEST, document.as_string())


def write_base(task: Task, files: Iterable[tuple[str, int, bytes]]) -> None:
    """Write each path, mode and content into base/, in a way that survives a `git add`.

    Rules inside base/ outrank all others, so those that would lose or alter a file are left out.
    """
    base = task.folder / BASE
    base.mkdir(exist_ok=True)
    _write_files(base, files)
    # Also those of an earlier call: they may match files that are added later.
    ignore_files = [path for path in base.rglob(".gitignore") if path.is_file()]
    if ignore_files and _ignores_own_files(base):
        for path in ignore_files:
            path.unlink()
    for name, rules in GIT_RULE_FILES.items():
        task.write(name, rules)
    task.reload_base()


def _write_files(base: Path, files: Iterable[tuple[str, int, bytes]]) -> None:
    """Write files and links, but no .gitattributes that would alter them."""
    links = {}
    for name, mode, data in files:
        path = base / name
        if path.name == ".gitattributes" and _CONVERTS.search(data):
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(mode):
            links[path] = os.fsdecode(data)  # last, so that nothing is written through one
            continue
        path.write_bytes(data)
        path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
    for path, target in links.items():
        path.symlink_to(target)


def _ignores_own_files(folder: Path) -> bool:
    """Whether the .gitignore files in `folder` match any file that is there."""
    git = isolated_git(folder)
    git.init("--template=")
    try:
        return bool(git.ls_files("--others", "--ignored", "--exclude-standard"))
    finally:
        shutil.rmtree(folder / ".git")
