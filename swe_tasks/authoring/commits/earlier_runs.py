"""What earlier runs of `mine` have settled, so that a run can resume."""

import logging
import os
from pathlib import Path

from swe_tasks import cache
from swe_tasks.errors import TaskError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.task.folder import Task
from swe_tasks.task.notes import Note

from .mined import Mined
from .plan import TaskPlan
from .reasons import may_pass_later

logger = logging.getLogger(__name__)


def earlier_result(plan: TaskPlan, into: Path, runner: str) -> Mined | None:
    """The candidate's result, if its folder is taken or the cache knows it to be dropped."""
    if os.path.lexists(into / plan.id):
        logger.info("%s: its folder exists already", plan.id)
        return _existing_result(plan, Task(into / plan.id))
    dropped = cache.read(_dropped_cache_path(plan, runner), Mined)
    if dropped:
        logger.info("%s: an earlier run has dropped it", plan.id)
        return dropped.model_copy(update={"resumed": True})
    return None


def remember(plan: TaskPlan, runner: str, mined: Mined) -> None:
    """Cache a drop. A kept task has its folder, and an error is to be tried again."""
    if mined.status == "dropped" and not may_pass_later(mined.reasons):
        cache.write(_dropped_cache_path(plan, runner), mined.model_dump_json())


def _existing_result(plan: TaskPlan, task: Task) -> Mined:
    """The result for a commit whose task's folder is taken."""
    if _is_valid_task_of(plan, task):
        return Mined.of(plan, [], resumed=True)
    message = f"{task.id} is there already, but not as this commit's valid task. Remove it."
    return Mined.of(plan, [Note(code="exists", message=message)], resumed=True)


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


def _dropped_cache_path(plan: TaskPlan, runner: str) -> Path:
    """Where the cache notes that a commit was dropped."""
    inputs = (
        cache.source_hash(),
        runner,
        plan.id,
        plan.change.head,
        repr(plan.choices),
    )
    return cache.path("results", content_hash(".json", "mined", inputs))
