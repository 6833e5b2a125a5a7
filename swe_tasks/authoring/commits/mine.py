"""Walk a history, and keep each commit that makes a valid task."""

import logging
import os
import re
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from swe_tasks import cache
from swe_tasks.authoring.git.change import UnusableCommitError
from swe_tasks.authoring.git.history import History
from swe_tasks.authoring.writer import draft_task, publish
from swe_tasks.errors import TaskError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.folder import Task
from swe_tasks.task.notes import WHEEL_HOLDS_FIX, Note

from .add import build_task
from .plan import NO_CHOICES, Choices, TaskPlan, plan_task
from .reasons import reason_from_error, reasons_against

logger = logging.getLogger(__name__)

# Python, and the languages that its extensions are written in.
_SOURCE_FILE = re.compile(r"(?!docs?/|setup\.py$).*\.(py|pyx|c|cc|cpp|cxx|h|hpp|cu|cuh|rs)")

Status = Literal["kept", "dropped", "error"]


@dataclass(frozen=True)
class Filters:
    """Which commits of a history to look at."""

    revision: str = "HEAD"
    message: re.Pattern[str] | None = None
    paths: list[str] = field(default_factory=list)
    since: date = date.min
    until: date = date.max


class Mined(BaseModel):
    """What became of one commit."""

    commit: str
    title: str
    status: Status
    id: str | None = None  # for a commit that changes both code and tests
    reasons: list[Note] = []
    resumed: bool = False  # an earlier run has settled it


def select(history: History, filters: Filters) -> list[str]:
    """The commits that pass the filters, newest first."""
    selected = []
    for commit_hash in history.walk(filters.revision, filters.paths):
        commit = history.repo.commit(commit_hash)
        if not filters.since <= commit.committed_datetime.date() <= filters.until:
            continue
        if filters.message and not filters.message.search(str(commit.message)):
            continue
        selected.append(commit_hash)
    logger.info("commits that pass the filters: %d", len(selected))
    return selected


def mine(
    history: History,
    commits: list[str],
    into: Path,
    session: Session,
    limit: int | None = None,
    *,
    choices: Choices = NO_CHOICES,
) -> Iterator[Mined]:
    """Write the commits' valid tasks into `into`, and yield each commit's result when it is known.

    No commit is started that the limit may not need, so the first valid ones are those kept.
    """
    into.mkdir(parents=True, exist_ok=True)
    waiting = list(reversed(commits))
    running: set[Future[Mined]] = set()
    still_wanted = limit or len(commits)
    threads = session.jobs + 1
    pool = ThreadPoolExecutor(threads)
    try:
        while running or (waiting and still_wanted):
            has_room = len(running) < min(still_wanted, threads)
            if waiting and has_room:
                examined = _examine(history, waiting.pop(), into, session, choices)
                if isinstance(examined, TaskPlan):
                    running.add(pool.submit(_build_and_remember, examined, into, session))
                    continue
                mined = examined
            else:
                finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
                running.remove(finished)
                mined = finished.result()
            if mined.status == "kept":
                still_wanted -= 1
            yield mined
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _examine(
    history: History, commit: str, into: Path, session: Session, choices: Choices
) -> TaskPlan | Mined:
    """The commit's result if that is known without running anything, or else its plan."""
    try:
        plan = _plan(history, commit, choices)
    except UnusableCommitError as error:
        logger.info("dropped: %s", error)
        title = str(history.repo.commit(commit).summary)
        reason = Note(code=error.code, message=str(error))
        return Mined(commit=commit, title=title, status="dropped", reasons=[reason])
    if os.path.lexists(into / plan.id):
        logger.info("%s: its folder exists already", plan.id)
        return _existing_result(plan, Task(into / plan.id))
    dropped = cache.read(_dropped_cache_path(plan, session), Mined)
    if dropped:
        logger.info("%s: an earlier run has dropped it", plan.id)
        return dropped.model_copy(update={"resumed": True})
    return plan


def _plan(history: History, commit: str, choices: Choices) -> TaskPlan:
    """The commit's plan. Unlike `add`, this refuses a solution without source or its data."""
    plan = plan_task(history, history.commit(commit, may_fetch=False), choices)
    has_source = any(_SOURCE_FILE.fullmatch(path) for path in plan.files.solution)
    if not (has_source or plan.files.source_data):
        raise UnusableCommitError("no-code", f"{commit[:12]} changes no code besides its tests.")
    return plan


def _existing_result(plan: TaskPlan, task: Task) -> Mined:
    """The result for a commit whose task's folder is taken."""
    if _is_valid_task_of(plan, task):
        return _result(plan, [], resumed=True)
    message = f"{task.id} is there already, but not as this commit's valid task. Remove it."
    return _result(plan, [Note(code="exists", message=message)], resumed=True)


def _is_valid_task_of(plan: TaskPlan, task: Task) -> bool:
    """Whether `task` has the plan's base commit, and is recorded as valid.

    Its author may have edited the instruction since, so the verdict need not be current.
    """
    try:
        if task.manifest.source.base_commit != plan.change.base:
            return False
        evidence = task.evidence
    except TaskError:
        return False
    return evidence is not None and evidence.verdict == "valid"


def _build_and_remember(plan: TaskPlan, into: Path, session: Session) -> Mined:
    """Build the task, and cache a drop. A failure is returned, so that other commits go on."""
    try:
        mined = _build(plan, into, session)
    except Exception as error:
        mined = _result(plan, [reason_from_error(error)])
    if mined.status == "dropped":
        cache.write(_dropped_cache_path(plan, session), mined.model_dump_json())
    return mined


def _build(plan: TaskPlan, into: Path, session: Session) -> Mined:
    """Build the task, and publish it if it is valid."""
    with draft_task(plan.id) as draft:
        result = build_task(draft, plan, session)
        if result.verdict != "valid":
            return _result(plan, reasons_against(result))
        barred = [note for note in result.warnings if note.code == WHEEL_HOLDS_FIX]
        if barred:
            session.progress("", f"Warning: {plan.id}: {barred[0].message}")
        publish(draft, into / plan.id)
    return _result(plan, [])


def _result(plan: TaskPlan, reasons: list[Note], *, resumed: bool = False) -> Mined:
    return Mined(
        commit=plan.change.head,
        title=plan.change.title,
        status=_status(reasons),
        id=plan.id,
        reasons=reasons,
        resumed=resumed,
    )


def _status(reasons: list[Note]) -> Status:
    if any(reason.code == "error" for reason in reasons):
        return "error"
    if reasons:
        return "dropped"
    return "kept"


def _dropped_cache_path(plan: TaskPlan, session: Session) -> Path:
    """Where the cache notes that a commit was dropped."""
    inputs = (
        cache.source_hash(),
        session.runner.name,
        plan.id,
        plan.change.head,
        repr(plan.choices),
    )
    return cache.path("results", content_hash(".json", "mined", inputs))
