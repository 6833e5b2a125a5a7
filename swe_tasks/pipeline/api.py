"""The functions that `swe_tasks` exports."""

import os

from ..runners.runner import RunnerName
from ..task.discover import find_tasks
from ..verdict.models import TaskResult
from .batch import verify_tasks
from .verify import Options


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
    return verify_tasks(
        find_tasks(tasks), Options(repeat=repeat, use_cache=use_cache), runner, jobs
    )
