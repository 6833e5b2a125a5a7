"""`verify`, as `swe_tasks` exports it."""

import os

from swe_tasks import settings
from swe_tasks.runners.names import RunnerName
from swe_tasks.task.discover import find_tasks
from swe_tasks.verdict.models import TaskResult

from .verify.many import verify_tasks
from .verify.one import VerifyOptions


def verify(
    *tasks: str | os.PathLike[str],
    runner: RunnerName = "auto",
    repeat: int = 2,
    jobs: int | None = None,
    use_cache: bool = True,
) -> list[TaskResult]:
    """Verify tasks as `swe-tasks verify` does, and return a result for each.

    A task is a folder, a folder of them, or an id or PR number in the default set. Only a wrong
    call raises `SweTasksError`: a broken task or machine shows in the results.
    """
    settings.load()
    return verify_tasks(
        find_tasks(tasks), VerifyOptions(repeat=repeat, use_cache=use_cache), runner, jobs
    )
