"""Find the runtime and the test files with which a new task does best, by verifying it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from swe_tasks.authoring.git.change import UnusableCommitError
from swe_tasks.authoring.runtime.choose import wheel_runtimes
from swe_tasks.authoring.runtime.project import Project
from swe_tasks.authoring.writer import write_manifest
from swe_tasks.errors import TaskError
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.execution.selection import default_test_files
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.pipeline.verify.one import VerifyOptions, verify_task
from swe_tasks.task.folder import Task
from swe_tasks.task.manifest import Manifest, Runtime
from swe_tasks.task.notes import WHEEL_HOLDS_FIX
from swe_tasks.verdict.models import TaskResult

from .adjust import device_of_bug, files_behind, fitting_timeout
from .choose_tests import failing_before, neighbours, spoiled_files
from .choose_wheel import may_mend, why_tests_do_not_load
from .documents import write_script
from .plan import TaskPlan
from .search import search
from .unstable_tests import unstable_before

logger = logging.getLogger(__name__)

_NEIGHBOURS_AT_ONCE = 2
_NEIGHBOURS_TRIED = 6
_CATCH_UPS = 3  # each may bring a test as far as the next file that is behind


@dataclass(frozen=True)
class Attempt:
    """One way to set the task up, and the result of verifying it so."""

    manifest: Manifest
    test_files: list[str]
    result: TaskResult
    tried: Sequence[str] = ()  # a line on each failure that has led to another environment


class _Rank(NamedTuple):
    """What is wrong with an attempt, the gravest first. The lowest rank is the best."""

    is_not_valid: bool
    # An error ranks better than a verdict against the task. Unless some wheel works, one that we
    # failed to try leaves the question open.
    is_rejected: bool
    lacks_fail_to_pass: bool
    wheel_holds_fix: bool
    has_not_run: bool
    reason_count: int


def best_attempt(prepared: PreparedTask, plan: TaskPlan) -> Attempt:
    """Find the task's runtime and test files.

    The task's folder is left as the last attempt has set it up, which may not be the best one.
    """
    touched = _touched_test_files(prepared, plan)
    given = plan.choices.recipe.runtime
    if plan.choices.wheel:
        given = given.model_copy(update=plan.choices.wheel.model_dump(exclude_unset=True))
    if plan.profile.releases or given.wheel:
        best = _on_a_wheel(prepared, plan, touched, given)
    else:
        best = _in_environment_of_day(prepared, plan, touched, given)
    tried = best.tried
    best = _without_unstable(prepared.task, prepared.session, best, plan.choices.max_unstable)
    best = _on_device_of_bug(prepared, best)
    if not (plan.choices.timeout or "timeout" in plan.choices.recipe.tests.model_fields_set):
        best = _with_fitting_timeout(best)
    return replace(best, tried=tried)


def _in_environment_of_day(
    prepared: PreparedTask, plan: TaskPlan, touched: list[str], given: Runtime
) -> Attempt:
    """Search with the first test files, and then settle the tests in the best environment."""
    task = prepared.task
    session = prepared.session
    test_files = next(_test_file_choices(prepared, touched), None)
    if test_files is None:
        raise _no_test_file()
    tagged = Runtime(tag=plan.tag.name, commits_since_tag=plan.tag.distance)
    given = tagged.model_copy(update=given.model_dump(exclude_unset=True))
    project = Project(session, task.id, prepared.snapshot, task.test_patch, task.solution, given)

    def manifest_for(runtime: Runtime, command: str) -> Manifest:
        manifest = prepared.manifest.model_copy(update={"runtime": runtime})
        return _with_test_keys(manifest, command=manifest.tests.command or command)

    def verify(runtime: Runtime, command: str) -> TaskResult:
        return _verify(task, session, manifest_for(runtime, command), test_files).result

    found = search(project, plan, verify)
    write_manifest(task, manifest_for(found.runtime, found.command))
    best = _try_runtime(PreparedTask(task, session), touched, found.runtime)
    return replace(best, tried=found.tried)


def _on_a_wheel(
    prepared: PreparedTask, plan: TaskPlan, touched: list[str], given: Runtime
) -> Attempt:
    """Try the first wheel that fits, and one more if that may help. Return the better attempt."""
    runtimes = wheel_runtimes(prepared, plan.profile, plan.change.day, given)
    best = _attempt_on_first_fit(prepared, touched, runtimes)
    if best is None:  # its verdict shows the user why the tests don't load
        best = _try_runtime(prepared, touched, runtimes[0])
    elif len(runtimes) > 1:
        tried = str(best.manifest.wheel)
        others = [
            runtime
            for runtime in runtimes
            if may_mend(best.result, plan.profile, tried, str(runtime.wheel), plan.change.day)
        ]
        second = _attempt_on_first_fit(prepared, touched, others, after=best)
        if second and _rank(second) < _rank(best):
            best = second
    return best


def write_setup(task: Task, manifest: Manifest, test_files: list[str]) -> None:
    """Write the two files in which attempts differ: task.toml and tests/test.sh."""
    write_manifest(task, manifest)
    write_script(task, test_files)


def _rank(attempt: Attempt) -> _Rank:
    result = attempt.result
    return _Rank(
        is_not_valid=result.verdict != "valid",
        is_rejected=result.verdict not in ("valid", "error"),
        lacks_fail_to_pass=not result.fail_to_pass,
        wheel_holds_fix=result.warns(WHEEL_HOLDS_FIX),
        has_not_run=not result.tests,
        reason_count=len(result.reasons),
    )


def _touched_test_files(prepared: PreparedTask, plan: TaskPlan) -> list[str]:
    """The test files that the test patch adds or changes. There may be none.

    Those for an accelerator are left out if there are others.
    """
    # A patch that doesn't apply must raise here, or it would pass for one without test files.
    prepared.check_test_patch()
    try:
        files = default_test_files(prepared.tests)
    except TaskError:
        return []  # only data or helpers have changed
    return [file for file in files if plan.profile.device_of(file) == "cpu"] or files


def _attempt_on_first_fit(
    prepared: PreparedTask,
    touched: list[str],
    runtimes: list[Runtime],
    after: Attempt | None = None,
) -> Attempt | None:
    """Try the first runtime on which the test files load. A first and only one is not checked."""
    task = prepared.task
    for runtime in runtimes:
        if after or len(runtimes) > 1:
            prepared.progress(f"loading the tests on {runtime.wheel}")
            write_setup(task, prepared.manifest.model_copy(update={"runtime": runtime}), touched)
            error = why_tests_do_not_load(PreparedTask(task, prepared.session), touched)
            if error:
                prepared.session.progress("", f"{task.id}: {runtime.wheel} does not fit: {error}")
                continue
        if runtime.wheel:
            prepared.progress(f"trying {runtime.wheel}")
        return _try_runtime(prepared, touched, runtime)
    return None


def _try_runtime(prepared: PreparedTask, touched: list[str], runtime: Runtime) -> Attempt:
    """Verify on one runtime: the touched test files, and if need be their neighbours."""
    task = prepared.task
    logger.info("%s: trying the runtime %s", task.id, _describe_runtime(runtime))
    manifest = prepared.manifest.model_copy(update={"runtime": runtime})

    def attempt_with(test_files: list[str]) -> Attempt:
        attempt = _verify(task, prepared.session, manifest, test_files)
        attempt = _caught_up(task, prepared.session, attempt)
        attempt = _without_old_failures(task, prepared.session, attempt)
        logger.info("%s: %s with %s", task.id, attempt.result.verdict, ", ".join(test_files))
        return attempt

    first_attempt = None
    for test_files in _test_file_choices(prepared, touched):
        attempt = attempt_with(test_files)
        if first_attempt and (spoiled := spoiled_files(attempt.result) - set(touched)):
            attempt = attempt_with([file for file in test_files if file not in spoiled])
        if not _needs_more_test_files(attempt.result):
            return attempt
        if first_attempt is None:
            first_attempt = attempt
    if first_attempt is None:
        raise _no_test_file()
    return first_attempt


def _no_test_file() -> UnusableCommitError:
    return UnusableCommitError(
        "no-tests",
        "the commit has no test file that pytest would run, such as tests/test_x.py. Add one.",
    )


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
    write_setup(task, manifest, test_files)
    return Attempt(manifest, test_files, verify_task(task, session, VerifyOptions()))


def _caught_up(task: Task, session: Session, attempt: Attempt) -> Attempt:
    """The attempt with the snapshot's version of the files in which the wheel is behind it.

    They are kept only if fewer tests fail with them.
    """
    best = attempt
    for _ in range(_CATCH_UPS):
        behind = files_behind(PreparedTask(task, session), attempt.result)
        if not behind:
            break
        session.progress(task.id, f"taking {', '.join(behind)} from the snapshot")
        paths = [*attempt.manifest.runtime.from_snapshot, *behind]
        runtime = attempt.manifest.runtime.model_copy(update={"from_snapshot": paths})
        manifest = attempt.manifest.model_copy(update={"runtime": runtime})
        attempt = _verify(task, session, manifest, attempt.test_files)
        best = min(best, attempt, key=_rank)
    write_setup(task, best.manifest, best.test_files)
    return best


def _without_old_failures(task: Task, session: Session, attempt: Attempt) -> Attempt:
    """The attempt without the tests that were failing already."""
    result = attempt.result
    if not (result.fail_to_pass or result.fidelity == "approximate"):
        return attempt
    causes = failing_before(PreparedTask(task, session), result)
    if not causes:
        return attempt
    logger.info("%s: ignoring what failed before: %s", task.id, ", ".join(causes))
    tests = attempt.manifest.tests
    manifest = _with_test_keys(
        attempt.manifest,
        ignore=[*tests.ignore, *causes],
        ignored_because=tests.ignored_because | causes,
    )
    return _verify(task, session, manifest, attempt.test_files)


def _without_unstable(task: Task, session: Session, attempt: Attempt, most: int) -> Attempt:
    """The attempt without up to `most` old tests that are flaky. Each run may show further ones."""
    while most and attempt.result.verdict == "flaky":
        write_setup(task, attempt.manifest, attempt.test_files)
        causes = unstable_before(PreparedTask(task, session), attempt.result, most)
        if not causes:
            break
        most -= len(causes)
        tests = attempt.manifest.tests
        manifest = _with_test_keys(
            attempt.manifest,
            ignore=[*tests.ignore, *causes],
            ignored_because=tests.ignored_because | causes,
        )
        attempt = _verify(task, session, manifest, attempt.test_files)
    return attempt


def _on_device_of_bug(prepared: PreparedTask, attempt: Attempt) -> Attempt:
    """The attempt with the device that its bug needs, if that is not the CPU."""
    task = prepared.task
    write_setup(task, attempt.manifest, attempt.test_files)
    device = device_of_bug(PreparedTask(task, prepared.session), attempt.result, attempt.test_files)
    if device == "cpu":
        return attempt
    manifest = attempt.manifest.model_copy(update={"device": device})
    return _verify(task, prepared.session, manifest, attempt.test_files)


def _with_fitting_timeout(attempt: Attempt) -> Attempt:
    """The attempt with a time limit that fits its tests, and that changes none of its outcomes."""
    if any("timeout" in outcomes.fixed for outcomes in attempt.result.tests.values()):
        return attempt
    manifest = _with_test_keys(attempt.manifest, timeout=fitting_timeout(attempt.result))
    return replace(attempt, manifest=manifest)


def _with_test_keys(manifest: Manifest, **keys: object) -> Manifest:
    """The manifest with these keys of [tests] set, and its others as they were."""
    return manifest.model_copy(update={"tests": manifest.tests.model_copy(update=keys)})


def _describe_runtime(runtime: Runtime) -> str:
    return runtime.model_dump_json(include={"build", "wheel", "requires", "import_paths"})
