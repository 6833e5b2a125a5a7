"""The side of a Dask worker: open a parcel, and work on it in a session that stays warm."""

import contextlib
import socket
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from .. import cache
from ..errors import MachineError
from ..runners.runner import RunnerName
from .parcel import Parcel
from .session import Session
from .spread import Errand

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_LINGER_SECONDS = 3


@dataclass(frozen=True)
class Terms:
    """What all the work of one run has in common."""

    run: str
    source_hash: str
    runner: RunnerName
    jobs: int | None


_state = threading.Lock()
_sessions: dict[Terms, Session] = {}
_holds: dict[Terms, int] = {}


def serve(terms: Terms, errand: Errand[_Item, _Result], parcel: Parcel, item: _Item) -> _Result:
    if terms.source_hash != cache.source_hash():
        raise MachineError(
            f"the worker on {socket.gethostname()} has another version of swe-tasks, whose "
            "verdicts may differ. Install this one there, and restart the worker."
        )
    with _session(terms) as session, parcel.opened() as task:
        return errand(task, session, item)


@contextlib.contextmanager
def _session(terms: Terms) -> Iterator[Session]:
    """It ends by itself once no work comes, as a client that is killed says no goodbye."""
    from distributed import get_worker

    with _state:
        if terms not in _sessions:
            _sessions[terms] = Session(terms.runner, terms.jobs or get_worker().state.nthreads)
        _holds[terms] = _holds.get(terms, 0) + 1
    try:
        yield _sessions[terms]
    finally:
        timer = threading.Timer(_LINGER_SECONDS, _let_go, [terms])
        timer.daemon = True
        timer.start()


def _let_go(terms: Terms) -> None:
    with _state:
        _holds[terms] -= 1
        if _holds[terms]:
            return
        del _holds[terms]
        session = _sessions.pop(terms)
    session.__exit__()
