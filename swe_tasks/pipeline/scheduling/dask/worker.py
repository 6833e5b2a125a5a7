"""The side of a Dask worker: unpack a task, and work on it in a session that stays warm."""

import contextlib
import socket
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from swe_tasks import cache
from swe_tasks.errors import MachineError, SweTasksError, describe_internal_fault
from swe_tasks.pipeline.scheduling.executor import TaskFunction
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.runners.names import RunnerName

from .packed_task import PackedTask

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class WorkerConfig:
    """What all the calls of one run have in common. A worker has one session for each."""

    run_id: str
    source_hash: str
    runner: RunnerName
    jobs: int | None
    linger: float  # the seconds that a session waits for more work


@dataclass(frozen=True)
class WorkerReply(Generic[_Result]):
    """What a function has returned, and the files that it has recorded in its copy of the task."""

    result: _Result
    recorded: dict[str, bytes]


@dataclass
class _SharedSession:
    session: Session
    users: int = 0
    closer: threading.Timer | None = None  # runs while it has no user


_lock = threading.Lock()  # guards `_sessions`, and their counts
_sessions: dict[WorkerConfig, _SharedSession] = {}


def serve(
    config: WorkerConfig, function: TaskFunction[_Result], packed: PackedTask
) -> WorkerReply[_Result]:
    """Call the function with the task. This is what Dask runs on a worker."""
    with _serving(config) as session, packed.opened() as task:
        result = function(task, session)
        return WorkerReply(result, packed.newly_recorded(task))


def serve_without_task(
    config: WorkerConfig, function: Callable[[Session], _Result]
) -> WorkerReply[_Result]:
    """Like `serve`, for a `SessionCall`."""
    with _serving(config) as session:
        return WorkerReply(function(session), {})


@contextlib.contextmanager
def _serving(config: WorkerConfig) -> Iterator[Session]:
    """Lend the run's session to one call, if this worker is fit for it.

    A bug of ours leaves as a `MachineError`, so that the client can tell it from Dask's failures.
    """
    if config.source_hash != cache.source_hash():
        raise MachineError(
            f"the worker on {socket.gethostname()} has another version of swe-tasks, whose "
            "verdicts may differ",
            "Install this one there, and restart the worker.",
        )
    try:
        with _using_session(config) as session:
            yield session
    except (SweTasksError, OSError):
        raise
    except Exception as error:
        raise MachineError(describe_internal_fault(error)) from error


@contextlib.contextmanager
def _using_session(config: WorkerConfig) -> Iterator[Session]:
    """Lend the run's session, and start it if there is none.

    It ends by itself once no work comes, as a client that is killed can't ask for that.
    """
    with _lock:
        if config not in _sessions:
            _sessions[config] = _SharedSession(_start_session(config))
        shared = _sessions[config]
        shared.users += 1
        if shared.closer:
            shared.closer.cancel()
    try:
        yield shared.session
    finally:
        with _lock:
            shared.users -= 1
            if shared.users == 0:
                shared.closer = threading.Timer(config.linger, _close_if_idle, [config])
                shared.closer.daemon = True
                shared.closer.start()


def _start_session(config: WorkerConfig) -> Session:
    from distributed import get_worker  # Dask is optional

    jobs = config.jobs or get_worker().state.nthreads
    return Session(config.runner, jobs, worker_host=socket.gethostname())


def _close_if_idle(config: WorkerConfig) -> None:
    with _lock:
        shared = _sessions.get(config)
        if shared is None or shared.users > 0:
            return
        del _sessions[config]
    shared.session.close()
