"""Every message between the supervisor and its workers. Each is one line of JSON on a socket.

The supervisor sends requests (supervise/fork_client.py), and a worker answers with events
(worker/fork_server.py). In this table, `*` means any number and `?` means at most one.

    request    done by        events, in order
    Warm       the root       none
    Preload    a new fork     Forked, Preloaded?
    StartCall  a new fork     Forked, a runner's events*, Ending, Exited
    Run        the runner     (Started, Finished)*
    Run        a new fork     Forked, (Started, Finished)*, Exited

A runner's events are PytestStarted?, Capturing?, (Collecting | Skipped | Uncollected)*, Collected,
those of its Run, and Done. A script may start several runners. UsedNetwork may come at any time,
and Exited or TimedOut may cut any row short.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import NamedTuple, Union, get_args

from .invocation import Invocation
from .report import Outcome

# Requests, from the supervisor to a worker


@dataclass(frozen=True)
class Warm:
    """Load what no patch can change, once for all the builds that fork from this process."""

    imports_pytest: bool
    modules: list[str]
    library: str  # the path of a shared library, or ""


@dataclass(frozen=True)
class Preload:
    """Import the project's package as the current build has it."""

    module: str


@dataclass(frozen=True)
class StartCall:
    """Do what the invocation's program would do."""

    invocation: Invocation
    tree: str
    import_roots: list[str]
    basetemp: str
    changed_configuration: list[str]  # files that pytest must see as the base has them
    base_configuration: str  # the folder that holds those versions
    preload: str  # the project's package, if its profile has one to preload
    pytest_args: list[str]  # the profile's
    watches_network: bool  # whether to send `UsedNetwork`


@dataclass(frozen=True)
class Proceed:
    """The answer to `Collecting`."""

    is_wanted: bool


@dataclass(frozen=True)
class Run:
    """The answer to `Collected`: run the tests at these positions, in the runner's own order.

    A fork ends after them, and leaves the runner waiting for another answer.
    """

    positions: list[int]


Request = Union[Warm, Preload, StartCall, Proceed, Run]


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
class PytestStarted:
    """pytest is about to read its configuration."""

    paths: list[str]  # what its arguments name, relative to the tree


@dataclass(frozen=True)
class Capturing:
    """Descriptors 1 and 2 are now pytest's capture files. The worker waits for a blank line."""


@dataclass(frozen=True)
class Collecting:
    """A folder or a file is about to be collected. The worker waits for `Proceed`."""

    path: str  # relative to the tree; "" says that the last one is done
    is_file: bool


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
    is_not_found: bool  # the runner knows nothing by this id


class CollectedTest(NamedTuple):
    """One test of a runner."""

    id: str
    group: str  # its outermost class, or "" for a plain function
    definition: str  # where its code stands, which generated tests have in common


@dataclass(frozen=True)
class Collected:
    """The runner has its tests, and waits for `Run`."""

    tests: list[CollectedTest]
    is_forkable: bool  # whether a fork would have all that this process has


# Events of a run


@dataclass(frozen=True)
class Started:
    """A test is about to be set up."""

    position: int  # in `Collected.tests`


@dataclass(frozen=True)
class Finished:
    """The test has its outcome. The worker waits for a blank line, to keep its output apart."""

    outcome: Outcome
    detail: str
    failed_only_in_teardown: bool = False


@dataclass(frozen=True)
class Done:
    """The runner has ended."""

    passed_canaries: list[str]  # the checks that the code under test has disarmed
    failure: str  # how the session has failed, apart from its tests


@dataclass(frozen=True)
class Ending:
    """The program has ended. Python now waits for its threads, and runs its exit functions."""


@dataclass(frozen=True)
class UsedNetwork:
    """The process has bound or connected a network socket."""


Event = Union[
    Forked,
    Exited,
    TimedOut,
    Preloaded,
    PytestStarted,
    Capturing,
    Collecting,
    Skipped,
    Uncollected,
    Collected,
    Started,
    Finished,
    Done,
    Ending,
    UsedNetwork,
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
_from_json = json.JSONDecoder().decode


def encode_request(envelope: Envelope) -> bytes:
    """The line for a request, without its line break."""
    kind = type(envelope.request).__name__
    return _to_json([kind, asdict(envelope.request), envelope.depth, envelope.fork]).encode()


def decode_request(line: bytes) -> Envelope:
    """The request that `encode_request` has written."""
    kind, fields, depth, fork = _from_json(line.decode())
    if _REQUESTS[kind] is StartCall:
        fields["invocation"] = Invocation(**fields["invocation"])
    return Envelope(_REQUESTS[kind](**fields), depth, fork)


def encode_event(event: Event) -> bytes:
    """The line for an event, without its line break."""
    return _to_json([event.__class__.__name__, event.__dict__]).encode()


def decode_event(line: bytes) -> Event | None:
    """The event on a line, or None if it holds none, as when its writer was killed in mid-line."""
    try:
        kind, fields = json.loads(line)
        if _EVENTS[kind] is Collected:
            fields["tests"] = [CollectedTest(*test) for test in fields["tests"]]
        event: Event = _EVENTS[kind](**fields)
    except (ValueError, KeyError, TypeError):
        return None
    return event
