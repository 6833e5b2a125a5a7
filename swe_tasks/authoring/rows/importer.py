"""Build and verify the task of each row. One bad row never stops the others."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from swe_tasks import cache
from swe_tasks.authoring.commits.add import build_task
from swe_tasks.authoring.commits.plan import Choices, TaskPlan
from swe_tasks.authoring.commits.reasons import (
    cause_of,
    may_pass_later,
    reason_from_error,
    reasons_against,
)
from swe_tasks.authoring.git.history import History
from swe_tasks.authoring.git.repository import open_repo
from swe_tasks.authoring.git.split import diff
from swe_tasks.authoring.writer import GIT_RULE_FILES, draft_task, publish
from swe_tasks.errors import TaskError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.pipeline.verify.one import VerifyOptions, verify_task
from swe_tasks.task.folder import SOLUTION, TEST_PATCH, Task
from swe_tasks.task.notes import Note
from swe_tasks.task.patch import Patch, parse_patch
from swe_tasks.text import as_utf8
from swe_tasks.verdict.models import TaskResult
from swe_tasks.verdict.rules import verdict_for

from .compare import compare_list
from .plan import plan_row
from .read import Row
from .results import RowResult
from .spellings import PublishedNames


class RowImporter:
    """Writes the tasks of one repository's rows into a folder."""

    def __init__(
        self, history: History, into: Path, session: Session, choices: Choices, *, keeps_all: bool
    ) -> None:
        """With `keeps_all`, a task is written even if it is not valid."""
        self._history = history
        self._git_dir = Path(history.scratch_repo.git_dir)
        self._into = into
        self._session = session
        self._choices = choices
        self._keeps_all = keeps_all

    def run(self, rows: list[Row]) -> Iterator[RowResult]:
        """Import the rows, several at a time, and yield each one's result when it is known."""
        return self._session.map_unordered(self._import_timed, rows)

    def _import_timed(self, row: Row) -> RowResult:
        started = time.monotonic()
        try:
            return self._import(row, started)
        except Exception as error:
            reason = reason_from_error(error)
        status = verdict_for([reason])
        return RowResult.without_run(row.instance_id, status, reason, _since(started))

    def _import(self, row: Row, started: float) -> RowResult:
        plan = plan_row(self._history, self._git_dir, row, self._choices)
        target = self._into / plan.id
        if os.path.lexists(target):
            return self._resume(row, plan, Task(target), started)
        dropped = cache.read(self._dropped_cache_path(row), RowResult)
        if dropped and not self._keeps_all:
            return dropped.model_copy(update={"resumed": True})

        statement = row.problem_statement or ""
        instruction = as_utf8(statement) if statement.strip() else None
        with draft_task(plan.id) as draft:
            verified = build_task(draft, plan, self._session, instruction)
            result = _audit(row, plan, draft, verified, started)
            if result.status == "error":
                return result
            if result.status == "valid":
                cache.write(self._kept_cache_path(row, draft), result.model_dump_json())
            elif not may_pass_later(result.reasons):
                cache.write(self._dropped_cache_path(row), result.model_dump_json())
            if result.status == "valid" or self._keeps_all:
                publish(draft, target)
        return result

    def _resume(self, row: Row, plan: TaskPlan, task: Task, started: float) -> RowResult:
        """The result for a row whose folder is taken. The folder is only read."""
        if not _is_task_of(plan, task):
            message = f"{task.folder} is there already, but is not this row's task. Remove it."
            reason = Note(code="exists", message=message)
            return RowResult.without_run(plan.id, "refused", reason)
        result = cache.read(self._kept_cache_path(row, task), RowResult)
        if result is None:
            verified = verify_task(task, self._session, VerifyOptions())
            result = _audit(row, plan, task, verified, started)
        return result.model_copy(update={"resumed": True})

    def _kept_cache_path(self, row: Row, task: Task) -> Path:
        """Where the cache has a valid row's result. Like verified.json, it lasts until an edit."""
        inputs = (self._session.runner.name, row.model_dump(mode="json"), task.digest)
        return cache.path("results", content_hash(".json", "imported", inputs))

    def _dropped_cache_path(self, row: Row) -> Path:
        """Where the cache has the result of a row that is not valid."""
        inputs = (
            cache.source_hash(),
            self._session.runner.name,
            row.model_dump(mode="json"),
            repr(self._choices),
        )
        return cache.path("results", content_hash(".json", "not imported", inputs))


def _audit(row: Row, plan: TaskPlan, task: Task, verified: TaskResult, started: float) -> RowResult:
    """A row's result, with its lists compared if any test has run."""
    result = RowResult(
        id=plan.id,
        status=verified.verdict,
        reasons=reasons_against(verified),
        cause=cause_of(verified),
        seconds=_since(started),
    )
    if not verified.tests:
        return result
    tests = task.manifest.tests
    with open_repo(plan.change.git_dir) as repo:

        def read(path: str) -> bytes:
            blob = f"{plan.change.head}:{path}"
            return bytes(
                repo.git.cat_file("blob", blob, stdout_as_string=False, with_exceptions=False)
            )

        names = PublishedNames([*verified.tests, *tests.ignore], read)
        if row.fail_to_pass is not None:
            result.fail_to_pass = compare_list(
                row.fail_to_pass, verified.fail_to_pass, names, verified, tests
            )
        if row.pass_to_pass is not None:
            result.pass_to_pass = compare_list(
                row.pass_to_pass, verified.pass_to_pass, names, verified, tests
            )
    return result


def _is_task_of(plan: TaskPlan, task: Task) -> bool:
    """Whether `task` has the plan's base commit and patches, so that its verdict is the row's."""
    with open_repo(plan.change.git_dir) as repo:
        tests = diff(repo, plan.change, plan.files.tests)
        solution = diff(repo, plan.change, plan.files.solution)
    try:
        return (
            task.manifest.source.base_commit == plan.change.base
            and _edits(task.test_patch) == _edits(parse_patch(tests, TEST_PATCH))
            and _edits(task.solution) == _edits(parse_patch(solution, SOLUTION))
        )
    except TaskError:
        return False


def _edits(patch: Patch) -> list[object]:
    """What a patch does. Files of git's rules don't count, as a task may leave them out."""
    edits: list[object] = []
    for section in patch.sections:
        if Path(section.path).name not in GIT_RULE_FILES:
            hunks = [(hunk.old_start, hunk.lines) for hunk in section.hunks]
            edits.append((section.old, section.new, section.mode, section.binary, hunks))
    return edits


def _since(started: float) -> float:
    return round(time.monotonic() - started, 2)
