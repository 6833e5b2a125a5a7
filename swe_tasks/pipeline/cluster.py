"""Spread work over a Dask cluster. Dask reruns what a lost worker held."""

import contextlib
import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from .. import cache
from ..errors import MachineError, SweTasksError, UsageError
from ..task.folder import Task
from .outpost import Terms, serve
from .parcel import Parcel
from .spread import Cluster, Errand

try:
    import distributed
except ImportError:
    raise UsageError("--scheduler needs Dask. Run: pip install distributed") from None

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_dask: Any = distributed  # much of it has no types
_WORKER_PATIENCE = 60  # seconds without any worker, after which the run gives up
_INSTALL = "Install this very version of swe-tasks, with Dask, on the scheduler and each worker."


def on_cluster(
    cluster: Cluster, errand: Errand[_Item, _Result], items: Iterable[tuple[Path, _Item]]
) -> Generator[tuple[Path, _Item, _Result | Exception], None, None]:
    """Closing the generator cancels what has not started."""
    waiting = deque(items)
    sent: dict[Any, tuple[Path, _Item]] = {}
    try:
        with contextlib.closing(_Connection(cluster)) as connection:
            while waiting or sent:
                window = 2 * connection.threads()  # all that is under way is held in memory
                while waiting and len(sent) < window:
                    folder, item = waiting.popleft()
                    try:
                        sent[connection.send(errand, folder, item)] = folder, item
                    except (SweTasksError, OSError) as error:
                        yield folder, item, error
                for future, outcome in connection.arrivals(list(sent)):
                    yield *sent.pop(future), outcome
    except MachineError as error:
        for folder, item in (*sent.values(), *waiting):
            yield folder, item, error


class _Connection:
    def __init__(self, cluster: Cluster) -> None:
        address = self._address = cluster.address
        self._terms = Terms(uuid.uuid4().hex, cache.source_hash(), cluster.runner, cluster.jobs)
        self._last_worker_seen = time.monotonic()
        # Dask, tornado and asyncio would log tracebacks of failures that the results explain,
        # some through handlers of their own, and some only as the process exits.
        logging.disable()
        try:
            _dask.comm.get_address_host_port(address, strict=True)
        except (ValueError, NotImplementedError, ImportError):
            raise UsageError(
                f"{address!r} is no scheduler's address. Give one such as tcp://HOST:8786."
            ) from None
        try:
            self._client = _dask.Client(address, set_as_default=False)
        except (OSError, RuntimeError, TypeError) as error:
            raise MachineError(
                f"no Dask scheduler answers at {address} ({error}). Start one with "
                "`dask scheduler`, or correct the address."
            ) from None

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._client.close()

    def send(self, errand: Callable[..., object], folder: Path, item: object) -> Any:
        call = partial(serve, self._terms, errand, Parcel.of(Task(folder)), item)
        with self._talking():
            return self._client.submit(call, key=f"swe-tasks-{uuid.uuid4().hex}")

    def threads(self) -> int:
        with self._talking():
            threads = sum(self._client.nthreads().values())
        if threads:
            self._last_worker_seen = time.monotonic()
        elif time.monotonic() > self._last_worker_seen + _WORKER_PATIENCE:
            raise MachineError(
                f"the cluster has had no worker for {_WORKER_PATIENCE} s. "
                f"Start one with `dask worker {self._address}`."
            )
        return int(threads)

    def arrivals(self, futures: list[Any]) -> Iterator[tuple[Any, Any]]:
        deadline = time.monotonic() + 1
        while not any(future.done() for future in futures) and time.monotonic() < deadline:
            time.sleep(0.05)
        for future in (future for future in futures if future.done()):
            try:
                yield future, future.result(timeout=_WORKER_PATIENCE)
            except TimeoutError:
                continue  # its worker was lost just now, and it runs again
            except Exception as error:
                yield future, self._explained(error)

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has no common class for them
            raise self._lost_scheduler() from error

    def _lost_scheduler(self) -> MachineError:
        return MachineError(f"lost the scheduler at {self._address}. Restart it, and run again.")

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, SweTasksError | OSError):
            return error
        if isinstance(error, _dask.KilledWorker):
            return MachineError("each worker that took this task was lost. Check their memory.")
        if isinstance(error, _dask.client.FutureCancelledError):
            return self._lost_scheduler()
        return MachineError(f"the cluster could not run this task: {error!r}. {_INSTALL}")
