"""Every message between the supervisor and its workers. Each is one line of JSON on a socket.

The supervisor sends requests (supervise/fork_client.py), and a worker answers with events
(worker/fork_server.py). In this table, `*` means any number and `?` means at most one.

    request   done by        events, in order
    Warm      the root       none
    Preload   a new fork     Forked, Preloaded?
    Collect   a new fork     Forked, Selected?, Skipped*, Uncollected*, MoreRunners?,
                             PytestMainCalled?, Collected
    Run       a new fork     Forked, (Started, Finished)*, Done, Exited
    Finish    the collector  Exited

A search of folders may also send Uncollected ahead of Selected. A collector that can't fork does
its Run itself, with no Forked or Exited. Exited or TimedOut may cut any row short.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import Union, get_args

from .invocation import Invocation
from .report import Outcome

# Requests, from the supervisor to a worker


@dataclass(frozen=True)
class Warm:
    """Load what no patch can change, once for all the builds that fork from this process."""

    modules: list[str]
    library: str  # the path of a shared library, or ""


@dataclass(frozen=True)
class Preload:
    """Import the project's package as the current build has it."""

    module: str


@dataclass(frozen=True)
class Collect:
    """Start pytest, collect one file, and wait for `Run` or `Finish`."""

    invocation: Invocation
    file: str | None  # relative to the tree; None only asks which files the invocation selects
    selection: list[str] | None  # pytest's arguments for the file; None asks for `Selected` first
    tree: str
    import_roots: list[str]
    basetemp: str
    changed_configuration: list[str]  # files that pytest must see as the base has them
    base_configuration: str  # the folder that holds those versions
    preload: str  # the project's package, if its profile has one to preload
    pytest_args: list[str]  # the profile's


@dataclass(frozen=True)
class Run:
    """Run some of the collected tests, in this order."""

    tests: list[str]
    canaries: bool  # whether the canaries run after them


@dataclass(frozen=True)
class Finish:
    """End pytest's session, so that the project can clean up."""


Request = Union[Warm, Preload, Collect, Run, Finish]


@dataclass(frozen=True)
class Envelope:
    """A request, and which process in the chain of forks is to do it."""

    request: Request
    depth: int  # of the process that it is meant for; the root's is 1
    fork: bool  # that process forks, and the child does the request


# Events of the fork server


@dataclass(frozen=True)
class Forked:
    """A new child has started, and is the deepest process."""

    pid: int


@dataclass(frozen=True)
class Exited:
    """A process has ended. Its parent reports it, or the supervisor's own end does for the root."""

    depth: int  # how many processes are left
    code: int  # the exit status, or minus the signal


@dataclass(frozen=True)
class TimedOut:
    """Nothing came before the deadline. No worker sends this: the supervisor's end makes it."""


@dataclass(frozen=True)
class Preloaded:
    """The package is imported, and the process is safe to fork."""


# Events of collection


@dataclass(frozen=True)
class Selected:
    """The files that the invocation selects."""

    files: dict[str, list[str]]  # each file, and pytest's arguments for it
    is_collecting: bool  # whether this process goes on to collect the request's file


@dataclass(frozen=True)
class Skipped:
    """A file or a class has skipped itself as it was collected."""

    path: str
    detail: str


@dataclass(frozen=True)
class Uncollected:
    """A folder, a file, a class or a test could not be collected."""

    path: str
    detail: str
    is_not_found: bool  # pytest knows nothing by this id


@dataclass(frozen=True)
class MoreRunners:
    """The file's `__main__` block may start another test runner after this one."""


@dataclass(frozen=True)
class PytestMainCalled:
    """The file's `__main__` block has called pytest.main(). That call runs in the file's place."""

    args: list[str]
    cwd: str
    env: dict[str, str]


@dataclass(frozen=True)
class Collected:
    """The file is collected."""

    groups: list[list[str]]  # test ids: a group for each class, and one for the plain functions
    is_forkable: bool  # whether each group may run in a fork of this process


# Events of a run


@dataclass(frozen=True)
class Started:
    """A test is about to be set up."""

    test: str


@dataclass(frozen=True)
class Finished:
    """A test has its outcome. The worker waits for a blank line, so that its output stays apart."""

    test: str
    outcome: Outcome
    detail: str
    failed_only_in_teardown: bool = False


@dataclass(frozen=True)
class Done:
    """All the tests of the request have run."""

    passed_canaries: list[str]  # the checks that the code under test has disarmed


Event = Union[
    Forked,
    Exited,
    TimedOut,
    Preloaded,
    Selected,
    Skipped,
    Uncollected,
    MoreRunners,
    PytestMainCalled,
    Collected,
    Started,
    Finished,
    Done,
]


@dataclass(frozen=True)
class ShimCall:
    """A call of `python` or `pytest` in tests/test.sh, which comes on a socket of its own.

    workspace/python_shim.py runs outside this package, so it writes these fields as plain JSON.
    """

    program: str
    args: list[str]
    cwd: str
    env: dict[str, str]


_REQUESTS = {kind.__name__: kind for kind in get_args(Request)}
_EVENTS = {kind.__name__: kind for kind in get_args(Event)}
# Bound at import: tests patch json's functions, and events must get through all the same.
_to_json = json.JSONEncoder().encode


def encode_request(envelope: Envelope) -> bytes:
    """The line for a request, without its line break."""
    kind = type(envelope.request).__name__
    return _to_json([kind, asdict(envelope.request), envelope.depth, envelope.fork]).encode()


def decode_request(line: bytes) -> Envelope:
    """The request that `encode_request` has written."""
    kind, fields, depth, fork = json.loads(line)
    if _REQUESTS[kind] is Collect:
        fields["invocation"] = Invocation(**fields["invocation"])
    return Envelope(_REQUESTS[kind](**fields), depth, fork)


def encode_event(event: Event) -> bytes:
    """The line for an event, without its line break."""
    return _to_json([event.__class__.__name__, event.__dict__]).encode()


def decode_event(line: bytes) -> Event | None:
    """The event on a line, or None if it holds none, as when its writer was killed in mid-line."""
    try:
        kind, fields = json.loads(line)
        event: Event = _EVENTS[kind](**fields)
    except (ValueError, KeyError, TypeError):
        return None
    return event
