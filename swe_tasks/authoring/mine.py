"""Walk a history, and keep each commit that makes a valid task."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from .. import cache
from ..errors import TaskError, UsageError
from ..harness.store import content_name
from ..pipeline.session import Session
from ..pipeline.verify import note_of
from ..task.evidence import Note
from ..task.folder import Task
from ..task.repository import GitCommandError
from .add import Plan, build_task, plan_task
from .change import UnfitError
from .history import History, said
from .new_task import publish

_CODE = re.compile(r"(?!docs?/|setup\.py$).*\.(py|pyx|c|cc|cpp|cxx|h|hpp|cu|cuh|rs)")


@dataclass(frozen=True)
class Filters:
    revision: str = "HEAD"
    message: re.Pattern[str] | None = None
    paths: list[str] = field(default_factory=list)
    since: date = date.min
    until: date = date.max


class Mined(BaseModel):
    """What became of one commit."""

    commit: str
    title: str
    status: Literal["kept", "dropped", "error"]
    id: str | None = None  # for a commit that changes both code and tests
    reasons: list[Note] = []
    resumed: bool = False  # an earlier run has settled it


def select(history: History, filters: Filters) -> list[str]:
    """The commits that pass the filters, newest first."""

    def passes(hexsha: str) -> bool:
        commit = history.repo.commit(hexsha)
        return filters.since <= commit.committed_datetime.date() <= filters.until and bool(
            not filters.message or filters.message.search(str(commit.message))
        )

    return list(filter(passes, history.walk(filters.revision, filters.paths)))


def mine(
    history: History, commits: list[str], into: Path, session: Session, limit: int | None = None
) -> Iterator[Mined]:
    """No commit is started that the limit may not need, so the newest valid ones are kept."""
    into.mkdir(parents=True, exist_ok=True)
    waiting, wanted = commits[::-1], limit or len(commits)
    running: set[Future[Mined]] = set()
    pool = ThreadPoolExecutor(session.jobs + 1)
    try:
        while running or (waiting and wanted):
            if waiting and len(running) < min(wanted, session.jobs + 1):
                found = _examine(history, waiting.pop(), into, session)
                if isinstance(found, Plan):
                    running.add(pool.submit(_try, found, into, session))
                    continue
            else:
                finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
                running.remove(finished)
                found = finished.result()
            wanted -= found.status == "kept"
            yield found
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _examine(history: History, commit: str, into: Path, session: Session) -> Plan | Mined:
    """A plan, unless the commit can be settled without running anything."""
    try:
        plan = plan_task(history, history.commit(commit, may_fetch=False))
        if not any(map(_CODE.fullmatch, plan.files.solution)):
            raise UnfitError("no-code", f"{commit[:12]} changes no code besides its tests.")
    except UnfitError as error:
        title = str(history.repo.commit(commit).summary)
        return Mined(commit=commit, title=title, status="dropped", reasons=[_note(error)])
    if os.path.lexists(into / plan.id):
        return _existing(plan, Task(into / plan.id))
    dropped = cache.read(_memory(plan, session), Mined)
    return dropped.model_copy(update={"resumed": True}) if dropped else plan


def _existing(plan: Plan, task: Task) -> Mined:
    """Its author may have edited the instruction since, so the verdict need not be current."""
    try:
        is_same = task.manifest.source.base_commit == plan.change.base
        is_kept = is_same and task.evidence is not None and task.evidence.verdict == "valid"
    except TaskError:
        is_kept = False
    message = f"{task.id} is there already, but not as this commit's valid task. Remove it."
    reasons = [] if is_kept else [Note(code="exists", message=message)]
    return _mined(plan, reasons).model_copy(update={"resumed": True})


def _try(plan: Plan, into: Path, session: Session) -> Mined:
    """Never raises for one commit's sake."""
    try:
        with cache.scratch() as scratch:
            draft = Task(scratch / plan.id)
            draft.folder.mkdir()
            result = build_task(draft, plan, session)
            if result.verdict == "valid":
                publish(draft, into / plan.id)
                return _mined(plan, [])
        found = _mined(plan, result.reasons or result.warnings)
    except Exception as error:
        found = _mined(plan, [_note(error)])
    if found.status == "dropped":
        cache.write(_memory(plan, session), found.model_dump_json())
    return found


def _mined(plan: Plan, reasons: list[Note]) -> Mined:
    has_failed = any(reason.code == "error" for reason in reasons)
    return Mined(
        commit=plan.change.head,
        title=plan.change.title,
        status="error" if has_failed else "dropped" if reasons else "kept",
        id=plan.id,
        reasons=reasons,
    )


def _note(error: Exception) -> Note:
    if isinstance(error, UnfitError):
        return Note(code=error.code, message=str(error))
    if isinstance(error, GitCommandError):
        return Note(code="error", message=f"git failed: {said(error)}")
    if isinstance(error, UsageError):
        return Note(code="error", message=str(error))
    return note_of(error)


def _memory(plan: Plan, session: Session) -> Path:
    """Where the cache notes that a commit was dropped."""
    inputs = (cache.source_hash(), session.runner.name, plan.id, plan.change.head)
    return cache.path("results", content_name(".json", "mined", inputs))
