"""Verify many tasks, here or on a cluster. One bad task never stops the others."""

import socket
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

from ..errors import MachineError, TaskError
from ..runners.runner import RunnerName
from ..task.folder import Task
from ..verdict.models import TaskResult
from .parcel import RECORDED
from .session import Progress, Session, silent
from .shards import runtime_of
from .spread import Cluster, spread
from .verify import Options, failed, verify_task

_Arrivals = Generator[tuple[Path, TaskResult], None, None]


def verify_tasks(
    folders: list[Path],
    options: Options,
    runner: RunnerName = "auto",
    jobs: int | None = None,
    progress: Progress = silent,
    on_result: Callable[[TaskResult], None] = lambda result: None,
    scheduler: str | None = None,
) -> list[TaskResult]:
    """The results, in the order of `folders`. `on_result` gets each as soon as it is known."""
    if not folders:
        return []
    queue = sorted(folders, key=runtime_of)  # so that warm sandboxes are used while they last
    results: dict[Path, TaskResult] = {}
    with closing(
        _here(queue, options, runner, jobs, progress)
        if scheduler is None
        else _on_cluster(queue, options, Cluster(scheduler, runner, jobs))
    ) as arrivals:
        for folder, result in arrivals:
            results[folder] = result.model_copy(update={"runner": result.runner or runner})
            on_result(results[folder])
    return [results[folder] for folder in folders]


def _here(
    folders: list[Path], options: Options, runner: RunnerName, jobs: int | None, progress: Progress
) -> _Arrivals:
    try:
        session = Session(runner, jobs, progress)
    except (MachineError, OSError) as error:
        yield from ((folder, failed(Task(folder), error)) for folder in folders)
        return
    with session:
        yield from session.each(
            lambda folder: (folder, verify_task(Task(folder), session, options)), folders
        )


def _on_cluster(folders: list[Path], options: Options, cluster: Cluster) -> _Arrivals:
    for folder, _, outcome in spread(cluster, _verify_there, ((f, options) for f in folders)):
        yield folder, _unpacked(Task(folder), outcome)


def _verify_there(
    task: Task, session: Session, options: Options
) -> tuple[TaskResult, dict[str, bytes]]:
    """On a worker: the result, and the files that --record has changed."""
    before = {name: task.data(name) for name in RECORDED if task.has(name)}
    result = verify_task(task, session, options)
    after = {name: task.data(name) for name in RECORDED if task.has(name)}
    logs = result.logs and f"{socket.gethostname()}:{result.logs}"
    return result.model_copy(update={"logs": logs}), dict(after.items() - before.items())


def _unpacked(task: Task, outcome: tuple[TaskResult, dict[str, bytes]] | Exception) -> TaskResult:
    if isinstance(outcome, Exception):
        return failed(task, outcome)
    result, recorded = outcome
    try:
        for name, data in recorded.items():
            task.write(name, data)
    except (TaskError, OSError) as error:
        return failed(task, error)
    return result
