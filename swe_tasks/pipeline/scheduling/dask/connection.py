"""The connection to a Dask scheduler, and its failures in our terms."""

import contextlib
import logging
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from swe_tasks.errors import MachineError, SweTasksError, UsageError

try:
    import distributed
except ImportError:
    raise UsageError("--scheduler needs Dask. Run: pip install distributed") from None

logger = logging.getLogger(__name__)

_dask: Any = distributed  # much of it has no types
DaskFuture: TypeAlias = Any

_NO_WORKER_SECONDS = 60  # after which the run gives up
_FETCH_SECONDS = 60
_WAIT_SECONDS = 1  # after which the caller can look for new workers
_POLL_SECONDS = 0.05


def check_address(address: str) -> None:
    """Raise `UsageError` unless this has the form of a scheduler's address."""
    try:
        _dask.comm.get_address_host_port(address, strict=True)
    except (ValueError, NotImplementedError, ImportError):
        raise UsageError(
            f"{address!r} is no scheduler's address. Give one such as tcp://HOST:8786."
        ) from None


class Connection:
    """A Dask client. Where the cluster fails, its methods raise `MachineError`."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._worker_last_seen = time.monotonic()
        self.is_lost = False
        try:
            self._client = _dask.Client(address, set_as_default=False)
        except (OSError, RuntimeError, TypeError) as error:
            raise MachineError(
                f"no Dask scheduler answers at {address} ({error})",
                "Start one with `dask scheduler`, or correct the address.",
            ) from None
        logger.info("connected to the scheduler at %s", address)

    def close(self) -> None:
        """Disconnect, which cancels what has not started."""
        with contextlib.suppress(OSError):
            self._client.close()

    def count_threads(self) -> int:
        """The number of threads of all workers. Raise if there has been none for too long."""
        with self._talking_to_scheduler():
            threads: int = sum(self._client.nthreads().values())
        if threads > 0:
            self._worker_last_seen = time.monotonic()
        elif time.monotonic() - self._worker_last_seen > _NO_WORKER_SECONDS:
            raise MachineError(
                f"the cluster has had no worker for {_NO_WORKER_SECONDS} s",
                f"Start one with `dask worker {self._address}`.",
            )
        return threads

    def submit(self, function: Callable[[], object]) -> DaskFuture:
        """Have a worker call the function."""
        if not self._client.futures:  # while there was no work, nobody has looked for workers
            self._worker_last_seen = time.monotonic()
        with self._talking_to_scheduler():
            return self._client.submit(function, key=f"swe-tasks-{uuid.uuid4().hex}")

    def wait_for_any(self, futures: list[DaskFuture]) -> list[DaskFuture]:
        """The futures that are done, as soon as there is one. After a short wait, maybe none."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            done = [future for future in futures if future.done()]
            if done or time.monotonic() > deadline:
                return done
            time.sleep(_POLL_SECONDS)

    def fetch(self, future: DaskFuture) -> Any | None:
        """Return what a future's function has returned, or raise what it has raised.

        None means that the worker was lost with the value, and that the function runs again.
        """
        try:
            return future.result(timeout=_FETCH_SECONDS)
        except TimeoutError:
            if future.status == "error":  # the function itself has raised it
                raise
            return None
        except _dask.KilledWorker:
            raise MachineError(
                "each worker that took this task was lost", "Check their memory."
            ) from None
        except _dask.client.FutureCancelledError:
            raise self._lost_scheduler() from None
        except (SweTasksError, OSError):
            raise
        except Exception as error:  # `serve` lets out no other kind, so it was never reached
            raise MachineError(
                f"the cluster could not run this task: {error!r}",
                "Install this very version of swe-tasks, with Dask, on the scheduler and each "
                "worker.",
            ) from error

    @contextlib.contextmanager
    def _talking_to_scheduler(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has no common class for them
            raise self._lost_scheduler() from error

    def _lost_scheduler(self) -> MachineError:
        self.is_lost = True
        return MachineError(f"lost the scheduler at {self._address}", "Restart it, and run again.")
