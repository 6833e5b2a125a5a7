"""Find the runtime and the test files with which a new task does best, by verifying it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from swe_tasks.authoring.git.change import UnusableCommitError
from swe_tasks.authoring.runtime.choose import unpinned
from swe_tasks.authoring.writer import write_manifest
from swe_tasks.errors import TaskError
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.execution.selection import default_test_files
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.pipeline.verify.one import VerifyOptions, verify_task
from swe_tasks.profiles import profile_for
from swe_tasks.task.folder import Task
from swe_tasks.task.manifest import Manifest, Runtime
from swe_tasks.task.notes import WHEEL_HOLDS_FIX
from swe_tasks.verdict.models import TaskResult

from .choose_tests import failing_before, neighbours
from .documents import write_script

logger = logging.getLogger(__name__)

_NEIGHBOURS_AT_ONCE = 2
_NEIGHBOURS_TRIED = 6


@dataclass(frozen=True)
class Attempt:
    """One way to set the task up, and the result of verifying it so."""

    manifest: Manifest
    test_files: list[str]
    result: TaskResult


class _Rank(NamedTuple):
    """What is wrong with an attempt, the gravest first. The lowest rank is the best."""

    is_not_valid: bool
    # An error ranks better than a verdict against the task. Unless some wheel works, one that we
    # failed to try leaves the question open.
    is_rejected: bool
    lacks_fail_to_pass: bool
    wheel_holds_fix: bool
    reason_count: int

    @property
    def is_flawless(self) -> bool:
        return not any(self)


def best_attempt(
    prepared: PreparedTask, runtimes: list[Runtime], release_days: dict[str, date]
) -> Attempt:
    """Try the runtimes in turn until one is flawless, and return the best attempt.

    The task's folder is left as the last attempt has set it up, which may not be the best one.
    """
    touched = _touched_test_files(prepared)
    attempts = []
    fixed_since = date.max  # the day of the oldest wheel that is known to hold the fix
    for runtime in runtimes:
        day = release_days.get(runtime.wheel or "", date.min)
        if day > fixed_since:
            logger.info("%s: skipping %s, which holds the fix too", prepared.task.id, runtime.wheel)
            continue
        if runtime.wheel:
            prepared.progress(f"trying {runtime.wheel}")
        attempt = _try_pinned_or_not(prepared, touched, runtime)
        attempts.append(attempt)
        if _attempt_rank(attempt.result).is_flawless:
            break
        if attempt.result.verdict == "valid":  # so its only flaw is the wheel
            fixed_since = day
            flaw = "holds the fix"
        else:
            flaw = f"gives {attempt.result.verdict}"
        if runtime.wheel:
            prepared.session.progress("", f"{runtime.wheel} {flaw}.")
    return min(attempts, key=lambda attempt: _attempt_rank(attempt.result))


def write_setup(task: Task, manifest: Manifest, test_files: list[str]) -> None:
    """Write the two files in which attempts differ: task.toml and tests/test.sh."""
    write_manifest(task, manifest)
    write_script(task, test_files)


def _attempt_rank(result: TaskResult) -> _Rank:
    return _Rank(
        is_not_valid=result.verdict != "valid",
        is_rejected=result.verdict not in ("valid", "error"),
        lacks_fail_to_pass=not result.fail_to_pass,
        wheel_holds_fix=any(note.code == WHEEL_HOLDS_FIX for note in result.warnings),
        reason_count=len(result.reasons),
    )


def _touched_test_files(prepared: PreparedTask) -> list[str]:
    """The test files that the test patch adds or changes. There may be none."""
    # A patch that doesn't apply must raise here, or it would pass for one without test files.
    prepared.check_test_patch()
    try:
        return default_test_files(prepared.tests)
    except TaskError:
        return []  # only data or helpers have changed


def _try_pinned_or_not(prepared: PreparedTask, touched: list[str], runtime: Runtime) -> Attempt:
    """Try a runtime. If no test gets to run, try it with any versions of its requirements.

    An old commit's pins often have no wheel for today's Python.
    """
    attempt = _try_runtime(prepared, touched, runtime)
    if attempt.result.tests:
        return attempt
    loose_runtime = unpinned(runtime)
    if loose_runtime == runtime:
        return attempt
    retried = _try_runtime(prepared, touched, loose_runtime)
    return retried if retried.result.tests else attempt


def _try_runtime(prepared: PreparedTask, touched: list[str], runtime: Runtime) -> Attempt:
    """Verify on one runtime: the touched test files, and if need be their neighbours."""
    task = prepared.task
    logger.info("%s: trying the runtime %s", task.id, _describe_runtime(runtime))
    manifest = prepared.manifest.model_copy(update={"runtime": runtime})
    first_attempt = None
    for test_files in _test_file_choices(prepared, touched):
        attempt = _verify(task, prepared.session, manifest, test_files)
        if not _needs_more_test_files(attempt.result):
            return attempt
        if first_attempt is None:
            first_attempt = attempt
    if first_attempt is None:
        raise UnusableCommitError(
            "no-tests",
            "the commit has no test file that pytest would run, such as tests/test_x.py. Add one.",
        )
    return first_attempt


def _test_file_choices(prepared: PreparedTask, touched: list[str]) -> Iterator[list[str]]:
    """The sets of test files to try: the touched ones, then those with a few neighbours each."""
    if touched:
        yield touched
    others = neighbours(prepared)[:_NEIGHBOURS_TRIED]
    # If only data has changed, any of the neighbours may have the F2P test, so they run together.
    step = _NEIGHBOURS_AT_ONCE if touched else _NEIGHBOURS_TRIED
    for start in range(0, len(others), step):
        yield touched + others[start : start + step]


def _needs_more_test_files(result: TaskResult) -> bool:
    """Whether there is an F2P test but no P2P test, which more test files may supply."""
    return bool(result.fail_to_pass) and not result.pass_to_pass


def _verify(task: Task, session: Session, manifest: Manifest, test_files: list[str]) -> Attempt:
    """Verify the task with these test files, ignoring the tests that were failing already."""
    if len(test_files) > 1:
        manifest = _with_test_keys(manifest, isolation=profile_for(manifest.wheel).isolation)
    write_setup(task, manifest, test_files)
    result = verify_task(task, session, VerifyOptions())
    if result.fail_to_pass:
        ignored = failing_before(PreparedTask(task, session), result)
        if ignored:
            logger.info("%s: ignoring what failed before: %s", task.id, ", ".join(ignored))
            manifest = _with_test_keys(manifest, ignore=ignored)
            write_manifest(task, manifest)
            result = verify_task(task, session, VerifyOptions())
    logger.info("%s: %s with the tests of %s", task.id, result.verdict, ", ".join(test_files))
    return Attempt(manifest, test_files, result)


def _with_test_keys(manifest: Manifest, **keys: object) -> Manifest:
    """The manifest with these keys of [tests] set, and its others as they were."""
    return manifest.model_copy(update={"tests": manifest.tests.model_copy(update=keys)})


def _describe_runtime(runtime: Runtime) -> str:
    return runtime.model_dump_json(include={"build", "wheel", "requires", "import_paths"})
