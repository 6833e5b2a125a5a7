"""Verify many tasks, here or on a cluster. One bad task never stops the others."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from swe_tasks.errors import MachineError
from swe_tasks.pipeline.scheduling.dispatch import open_executor
from swe_tasks.pipeline.scheduling.executor import TaskCall
from swe_tasks.pipeline.scheduling.session import Session, TaskProgressFn, silent
from swe_tasks.pipeline.scheduling.shards import runtime_of
from swe_tasks.runners.names import RunnerName
from swe_tasks.task.folder import Task
from swe_tasks.verdict.models import TaskResult, with_fields

from .one import VerifyOptions, result_from_error, verify_task


def verify_tasks(
    folders: list[Path],
    options: VerifyOptions,
    runner: RunnerName = "auto",
    jobs: int | None = None,
    progress: TaskProgressFn = silent,
    on_result: Callable[[TaskResult], None] = lambda result: None,
    scheduler: str | None = None,
) -> list[TaskResult]:
    """Verify the tasks, and return their results in the order of `folders`.

    `on_result` gets each result as soon as it is known.
    """
    if not folders:
        return []
    queue = sorted(folders, key=runtime_of)  # so that warm sandboxes are used while they last
    calls = {folder: _verify_call(folder, options) for folder in queue}
    results: dict[Path, TaskResult] = {}

    def keep(folder: Path, result: TaskResult) -> None:
        if not result.runner:  # it never reached one
            result = with_fields(result, runner=runner)
        results[folder] = result
        on_result(result)

    try:
        executor = open_executor(scheduler, runner, jobs, progress)
    except (MachineError, OSError) as error:
        for folder, call in calls.items():
            keep(folder, call.on_error(error))
    else:
        with closing(executor):
            for folder, result in executor.run(calls):
                keep(folder, result)
    return [results[folder] for folder in folders]


def _verify_call(folder: Path, options: VerifyOptions) -> TaskCall[TaskResult]:
    return TaskCall(
        folder,
        function=partial(_verify, options=options),
        on_error=lambda error: result_from_error(Task(folder), error),
    )


def _verify(task: Task, session: Session, options: VerifyOptions) -> TaskResult:
    """Verify a task. On a cluster, the path of its logs also names the machine that has them."""
    result = verify_task(task, session, options)
    if session.worker_host and result.logs:
        return with_fields(result, logs=f"{session.worker_host}:{result.logs}")
    return result
