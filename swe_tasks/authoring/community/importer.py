"""Turn community folders into tasks. The folders themselves are only read."""

import logging
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from swe_tasks.authoring.writer import new_task, write_manifest
from swe_tasks.errors import (
    PatchError,
    SweTasksError,
    TaskError,
    UsageError,
    describe_internal_fault,
)
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.folder import BASE, INSTRUCTION, MANIFEST, PROPOSAL, SOLUTION, TEST_PATCH, Task
from swe_tasks.task.manifest import Manifest, Source, Tests
from swe_tasks.task.notes import Note, NoteCode
from swe_tasks.task.patch import parse_patch

from .clone import Clone
from .metadata import read_facts, task_id
from .recount import recount
from .snapshot_search import SnapshotSearch

logger = logging.getLogger(__name__)

Status = Literal["imported", "needs-source", "skipped", "refused", "error"]


class Imported(BaseModel):
    """What became of one folder."""

    id: str
    status: Status
    notes: list[Note] = []


def find_folders(names: Iterable[Path]) -> list[Path]:
    """The community folders among `names` and directly inside them, each once."""
    found = []
    for name in names:
        if not name.is_dir():
            raise UsageError(f"{name} is not a folder. Name a task's folder, or a folder of such.")
        if _is_community_folder(name):
            folders = [name]
        else:
            folders = sorted(filter(_is_community_folder, name.iterdir()))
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
    """Make a task of `folder` in `into`. A failure is returned, so that other folders go on."""
    new_id = task_id(folder.name)
    if not Task.is_at(folder):
        message = f"It has neither {TEST_PATCH} nor {SOLUTION} yet, so there is nothing to import."
        return _not_imported(new_id, "skipped", "proposal-only", message)
    if os.path.lexists(folder / MANIFEST) or os.path.lexists(folder / BASE):
        message = f"It has a {MANIFEST} or {BASE}/ of its own. Copy it as it is."
        return _not_imported(new_id, "skipped", "is-a-task", message)
    logger.info("%s: importing %s", new_id, folder)
    try:
        with new_task(into / new_id) as task:
            _copy(folder, task.folder)
            return _complete(task, clone, session, recounts=recounts)
    except Exception as error:
        logger.debug("%s: the import is cut short", new_id, exc_info=error)
        return _result_from_error(new_id, error)


def _is_community_folder(folder: Path) -> bool:
    return Task.is_at(folder) or (folder / PROPOSAL).is_file() or (folder / INSTRUCTION).is_file()


def _result_from_error(new_id: str, error: Exception) -> Imported:
    """`refused` if the folder or the call is at fault, and `error` if we or the machine are."""
    if isinstance(error, UsageError | TaskError | PermissionError | shutil.Error):
        return _not_imported(new_id, "refused", "refused", str(error))
    if isinstance(error, SweTasksError | OSError):
        return _not_imported(new_id, "error", "error", str(error))
    return _not_imported(new_id, "error", "error", describe_internal_fault(error))


def _not_imported(new_id: str, status: Status, code: NoteCode, message: str) -> Imported:
    return Imported(id=new_id, status=status, notes=[Note(code=code, message=message)])


def _copy(source: Path, target: Path) -> None:
    """Copy a folder, and make its folders writable. Links stay links: nothing outside is read."""
    ignored = shutil.ignore_patterns(".git", "__pycache__")
    shutil.copytree(source, target, symlinks=True, ignore=ignored, dirs_exist_ok=True)
    for folder, _, _ in os.walk(target):
        os.chmod(folder, os.stat(folder).st_mode | stat.S_IRWXU)


def _complete(task: Task, clone: Clone | None, session: Session, *, recounts: bool) -> Imported:
    """Give the copy of a community folder its snapshot and its task.toml."""
    file_notes = _recount_patches(task) if recounts else []
    facts = read_facts(task)
    logger.info(
        "%s: the documents give the repository %r, the base commit %s and the device %s",
        task.id,
        facts.repo,
        facts.base_commit,
        facts.device,
    )
    search = SnapshotSearch(task, facts, session)
    origin, runtime = search.find(clone)
    manifest = Manifest(
        schema_version=1,
        repo=facts.repo,
        title=facts.title,
        device=facts.device,
        source=Source(pr=facts.pr, base_commit=facts.base_commit),
        snapshot=origin,
        runtime=runtime,
        tests=Tests(source_paths=search.source_paths),
    )
    write_manifest(task, manifest)
    if not (task.folder / INSTRUCTION).is_file():
        file_notes.append(Note(code="unreadable", message=f"{INSTRUCTION} is missing. Write one."))
    return Imported(
        id=task.id,
        status="needs-source" if origin.needs_source else "imported",
        notes=[*facts.notes, *file_notes, *search.notes],
    )


def _recount_patches(task: Task) -> list[Note]:
    """Rewrite each patch whose only fault is in its line counts, and return a note for each."""
    notes = []
    for name in (TEST_PATCH, SOLUTION):
        if not task.has(name):
            continue
        try:
            task.patch(name)
        except PatchError as error:
            repaired = recount(task.data(name))
            if _is_well_formed(repaired, name):  # any other fault gets a note of its own
                task.write(name, repaired)
                fault = f"{error.place}: {error.cause}"
                message = f"{fault}. The header was corrected. Check that no line is lost."
                notes.append(Note(code="recounted", message=message))
    return notes


def _is_well_formed(patch: bytes, name: str) -> bool:
    try:
        parse_patch(patch, name)
    except PatchError:
        return False
    return True
