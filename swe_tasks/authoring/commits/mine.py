"""Walk a history, and keep each commit that makes a valid task."""

import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from swe_tasks.authoring.git.history import History
from swe_tasks.authoring.writer import draft_task, publish
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.folder import Task
from swe_tasks.task.notes import MISSING_FILES, WHEEL_HOLDS_FIX

from .add import build_task
from .candidates import examine
from .earlier_runs import earlier_result, remember
from .mined import Mined
from .plan import NO_CHOICES, Choices, TaskPlan
from .reasons import cause_of, reason_from_error, reasons_against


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
    runner = session.runner.name
    threads = session.jobs + 1
    pool = ThreadPoolExecutor(threads)
    try:
        while running or (waiting and still_wanted):
            has_room = len(running) < min(still_wanted, threads)
            if waiting and has_room:
                examined = plan_or_result(history, waiting.pop(), into, runner, choices)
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


def dry_run(history: History, commits: list[str], choices: Choices) -> Iterator[Mined]:
    """Yield each commit as a candidate or as dropped. Nothing is run or written."""
    for commit in commits:
        examined = examine(history, commit, choices)
        if isinstance(examined, TaskPlan):
            yield Mined.of(examined, []).model_copy(update={"status": "candidate"})
        else:
            yield examined


def plan_or_result(
    history: History, commit: str, into: Path, runner: str, choices: Choices
) -> TaskPlan | Mined:
    """The commit's result if that is known without running anything, or else its plan."""
    examined = examine(history, commit, choices)
    if isinstance(examined, TaskPlan):
        return earlier_result(examined, into, runner) or examined
    return examined


def build_candidate(draft: Task, plan: TaskPlan, session: Session) -> Mined:
    """Fill `draft`. A failure is returned, so that other commits go on."""
    started = time.monotonic()
    try:
        result = build_task(draft, plan, session)
    except Exception as error:
        mined = Mined.of(plan, [reason_from_error(error)])
    else:
        mined = Mined.of(plan, reasons_against(result))
        mined.cause = cause_of(result)
        for note in result.warnings:
            if note.code in (WHEEL_HOLDS_FIX, MISSING_FILES) and mined.status == "kept":
                session.progress("", f"Warning: {plan.id}: {note.message}")
    mined.seconds = round(time.monotonic() - started, 2)
    return mined


def _build_and_remember(plan: TaskPlan, into: Path, session: Session) -> Mined:
    """Build the task. Publish it if it is valid, and cache a drop."""
    try:
        with draft_task(plan.id) as draft:
            mined = build_candidate(draft, plan, session)
            if mined.status == "kept":
                publish(draft, into / plan.id)
    except Exception as error:
        return Mined.of(plan, [reason_from_error(error)])
    remember(plan, session.runner.name, mined)
    return mined
