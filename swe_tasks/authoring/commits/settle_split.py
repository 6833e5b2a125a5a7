"""Verify a new task, and move into its test patch what a run shows that the tests need.

Reading the code can't find every use of a file. One that is left in the solution would fail each
right fix that lacks it, or pass a patch that only makes it up.
"""

import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from swe_tasks.authoring.git.change import UnusableCommitError
from swe_tasks.authoring.git.split import Split
from swe_tasks.authoring.writer import write_manifest
from swe_tasks.errors import PatchError
from swe_tasks.pipeline.execution.patch_run import run_patch
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.folder import Task
from swe_tasks.task.patch import Section
from swe_tasks.text import first_few
from swe_tasks.verdict.models import TaskResult

from .attempts import Attempt, best_attempt, write_setup
from .plan import TaskPlan
from .sources import write_patches

logger = logging.getLogger(__name__)

_PATHS_SHOWN = 3


def settle_split(task: Task, plan: TaskPlan, session: Session) -> Attempt:
    """Return the best attempt, and leave the task with its patches and its set-up."""
    bare = PreparedTask(task, session)  # its manifest has no runtime yet
    files = plan.files
    best = _attempt(bare, plan, files)

    needed = _needed_by_tests(PreparedTask(task, session), best.result, files.unclaimed)
    if needed:
        files = files.with_tests(needed)
        if not files.solution:
            message = (
                f"{plan.change.head[:12]} changes only tests and what they read. "
                "Name the commit that has the fix."
            )
            raise UnusableCommitError("no-code", message)
        best = _attempt(bare, plan, files)

    if set(files.disputed).issuperset(files.solution):
        return best
    needed = _needed_by_tests(PreparedTask(task, session), best.result, files.disputed)
    if not needed:
        return best
    moved = _attempt(bare, plan, files.with_tests(needed))
    if moved.result.fail_to_pass or moved.result.verdict == "error":
        return moved
    logger.info("%s: no F2P test is left, so those files are the fix", task.id)
    write_patches(task, plan, files, bare.snapshot)
    write_setup(task, best.manifest, best.test_files)
    return best


def _attempt(bare: PreparedTask, plan: TaskPlan, files: Split) -> Attempt:
    """Split the task into these files, and set it up as it does best."""
    task = bare.task
    if files != plan.files:
        write_patches(task, plan, files, bare.snapshot)
        write_manifest(task, bare.manifest)
    prepared = PreparedTask(task, bare.session)
    best = best_attempt(prepared, plan)
    write_setup(task, best.manifest, best.test_files)
    return best


def _needed_by_tests(prepared: PreparedTask, result: TaskResult, paths: list[str]) -> list[str]:
    """Those of the solution's `paths` that decide a test. A top-level folder counts as one."""
    if not (paths and result.tests):
        return []
    prepared.progress("checking which files the tests need")
    if not _decide_a_test(prepared, result, paths):
        return []
    groups = defaultdict(list)
    for path in paths:
        groups[path.partition("/")[0]].append(path)
    needed = []
    if len(groups) > 1:
        for group in groups.values():
            if _decide_a_test(prepared, result, group):
                needed += group
    needed = needed or paths  # they may decide only together
    logger.info("%s: the tests need %s", prepared.task.id, first_few(needed, _PATHS_SHOWN))
    return needed


def _decide_a_test(prepared: PreparedTask, result: TaskResult, paths: Collection[str]) -> bool:
    """Whether a test stops passing without these files, or an F2P test passes by them alone."""
    chosen = []
    others = []
    for section in prepared.task.solution.sections:
        if section.path in paths:
            chosen.append(section)
        else:
            others.append(section)
    passing = {test for test, outcomes in result.tests.items() if set(outcomes.fixed) == {"passed"}}
    if not passing <= _passed_with(prepared, result, others):
        return True
    if not result.fail_to_pass:
        return False
    return not _passed_with(prepared, result, chosen).isdisjoint(result.fail_to_pass)


def _passed_with(prepared: PreparedTask, result: TaskResult, sections: list[Section]) -> set[str]:
    """The tests that pass with only these sections of the solution."""
    patch = replace(prepared.task.solution, sections=sections)
    try:
        patch_run = run_patch(prepared, patch, ["fixed"], 1, calls=result.calls)
    except PatchError:  # as where a file takes the place of a folder
        return set()
    passed: set[str] = set()
    for run in patch_run.runs("fixed"):
        passed.update(test for test, outcome in run.tests.items() if outcome == "passed")
    return passed
