"""Turn community folders into tasks. The folders themselves are only read."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..errors import PatchError, SweTasksError, TaskError, UsageError
from ..pipeline.session import Session
from ..task.evidence import Note
from ..task.folder import BASE, INSTRUCTION, MANIFEST, PROPOSAL, SOLUTION, TEST_PATCH, Task
from ..task.manifest import Manifest, Source
from ..task.patch import parse_patch
from .community import read_facts, task_id
from .import_source import Clone, SourceSearch
from .new_task import new_task, write_manifest
from .recount import recount


class Imported(BaseModel):
    id: str
    status: Literal["imported", "needs-source", "skipped", "refused", "error"]
    notes: list[Note] = []


def find_folders(names: Iterable[Path]) -> list[Path]:
    """Each name is a community folder, or a folder of them."""
    found: list[Path] = []
    for name in names:
        if not name.is_dir():
            raise UsageError(f"{name} is not a folder. Name a task's folder, or a folder of such.")
        folders = [name] if _is_community(name) else sorted(filter(_is_community, name.iterdir()))
        if not folders:
            raise UsageError(
                f"{name} holds no task. Name a folder that has {SOLUTION} or {PROPOSAL}, "
                "or a folder of such."
            )
        found += [Path(os.path.abspath(folder)) for folder in folders]
    return list(dict.fromkeys(found))


def import_folder(
    folder: Path, into: Path, clone: Clone | None, session: Session, *, recounts: bool
) -> Imported:
    """Never raises for one folder's sake."""
    id = task_id(folder.name)
    if not Task.is_at(folder):
        message = f"It has neither {TEST_PATCH} nor {SOLUTION} yet, so there is nothing to import."
        return Imported(
            id=id, status="skipped", notes=[Note(code="proposal-only", message=message)]
        )
    if any(os.path.lexists(folder / name) for name in (MANIFEST, BASE)):
        message = f"It has a {MANIFEST} or {BASE}/ of its own. Copy it as it is."
        return Imported(id=id, status="skipped", notes=[Note(code="is-a-task", message=message)])
    try:
        with new_task(into / id) as task:
            _copy(folder, task.folder)
            notes = _recount(task) if recounts else []
            return _complete(task, clone, session, notes)
    except (SweTasksError, OSError) as error:
        is_ours = not isinstance(error, UsageError | TaskError | PermissionError | shutil.Error)
        status: Literal["error", "refused"] = "error" if is_ours else "refused"
        return Imported(id=id, status=status, notes=[Note(code=status, message=str(error))])


def _is_community(folder: Path) -> bool:
    return Task.is_at(folder) or any((folder / n).is_file() for n in (PROPOSAL, INSTRUCTION))


def _copy(source: Path, target: Path) -> None:
    """Links stay links, so nothing outside the folder is read. Read-only folders don't stay so."""
    junk = shutil.ignore_patterns(".git", "__pycache__")
    shutil.copytree(source, target, symlinks=True, ignore=junk, dirs_exist_ok=True)
    for folder, _, _ in os.walk(target):
        os.chmod(folder, os.stat(folder).st_mode | 0o700)


def _recount(task: Task) -> list[Note]:
    notes = []
    for name in filter(task.has, (TEST_PATCH, SOLUTION)):
        try:
            task.patch(name)
        except PatchError as error:
            with contextlib.suppress(PatchError):  # it has another fault, which gets its own note
                parse_patch(repaired := recount(task.data(name)), name)
                task.write(name, repaired)
                fault = str(error).partition(". ")[0]
                message = f"{fault}. The header was corrected. Check that no line is lost."
                notes.append(Note(code="recounted", message=message))
    return notes


def _complete(task: Task, clone: Clone | None, session: Session, notes: list[Note]) -> Imported:
    facts = read_facts(task)
    search = SourceSearch(task, facts, session)
    origin, runtime = search.find(clone)
    manifest = Manifest(
        schema_version=1,
        repo=facts.repo,
        title=facts.title,
        device=facts.device,
        source=Source(pr=facts.pr, base_commit=facts.base_commit),
        snapshot=origin,
        runtime=runtime,
    )
    write_manifest(task, manifest)
    if not (task.folder / INSTRUCTION).is_file():
        notes.append(Note(code="unreadable", message=f"{INSTRUCTION} is missing. Write one."))
    return Imported(
        id=task.id,
        status="needs-source" if origin.needs_source else "imported",
        notes=[*facts.notes, *notes, *search.notes],
    )
