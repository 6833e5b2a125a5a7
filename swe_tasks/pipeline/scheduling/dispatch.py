"""Pick the executor that `--scheduler` asks for."""

from swe_tasks.runners.names import RunnerName

from .executor import Executor
from .local import LocalExecutor
from .session import Session, TaskProgressFn

# For which a cluster's workers keep their sandboxes without work.
_LINGER_SECONDS = 3
_WARM_LINGER_SECONDS = 900


def open_executor(
    scheduler: str | None,
    runner: RunnerName,
    jobs: int | None,
    progress: TaskProgressFn,
    *,
    stays_warm: bool = False,
) -> Executor:
    """An executor on the Dask scheduler at that address, or else here. The caller closes it.

    One that `stays_warm` is for a caller who waits for each result, and may pause between calls.
    """
    if scheduler is None:
        return LocalExecutor(Session(runner, jobs, progress, keeps_spares=stays_warm))

    from .dask.client import DaskExecutor  # Dask is optional, and slow to import

    linger = _WARM_LINGER_SECONDS if stays_warm else _LINGER_SECONDS
    return DaskExecutor(scheduler, runner, jobs, linger)
