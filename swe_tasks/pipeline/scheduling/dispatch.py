"""Pick the executor that `--scheduler` asks for."""

from swe_tasks.runners.names import RunnerName

from .executor import Executor
from .local import LocalExecutor
from .session import Session, TaskProgressFn


def open_executor(
    scheduler: str | None,
    runner: RunnerName,
    jobs: int | None,
    progress: TaskProgressFn,
    *,
    linger: float = 3,
) -> Executor:
    """An executor on the Dask scheduler at that address, or else here. The caller closes it.

    A cluster's workers stay warm for `linger` seconds without work.
    """
    if scheduler is None:
        return LocalExecutor(Session(runner, jobs, progress))

    from .dask.client import DaskExecutor  # Dask is optional, and slow to import

    return DaskExecutor(scheduler, runner, jobs, linger)
