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

The messages are tuples, and one without fields is false. So tell them apart with `isinstance`.
"""

import json
from typing import Dict, List, NamedTuple, Optional, Sequence, Union

from .invocation import Invocation
from .outcomes import Outcome

# Requests, from the supervisor to a worker


class Warm(NamedTuple):
    """Load what no patch can change, once for all the builds that fork from this process."""

    imports_pytest: bool
    modules: Sequence[str] = ()
    library: str = ""  # the path of a shared library
    package: str = ""  # the folder of the wheel's package, whose bytecode is read ahead
    package_in_view: str = ""  # where the forks import that from


class Preload(NamedTuple):
    """Import the project's package as the current build has it."""

    module: str


class StartCall(NamedTuple):
    """Do what the invocation's program would do."""

    invocation: Invocation
    tree: str
    import_roots: List[str]
    basetemp: str
    rewritten_tests: str  # the folder that keeps the code which pytest makes of test files, or ""
    changed_configuration: List[str]  # files that pytest must see as the base has them
    base_configuration: str  # the folder that holds those versions
    preload: str  # the project's package, if its profile has one to preload
    pytest_args: List[str]  # the profile's
    watches_network: bool  # whether to send `UsedNetwork`


class Proceed(NamedTuple):
    """The answer to `Collecting`."""

    is_wanted: bool


class Run(NamedTuple):
    """The answer to `Collected`: run the tests at these positions, in the runner's own order.

    A fork ends after them, and leaves the runner waiting for another answer.
    """

    positions: List[int]


Request = Union[Warm, Preload, StartCall, Proceed, Run]


class Envelope(NamedTuple):
    """A request, and which process in the chain of forks is to do it."""

    request: Request
    depth: int  # of the process that it is meant for; the root's is 1
    fork: bool  # that process forks, and the child does the request


# Events of the fork server


class Forked(NamedTuple):
    """A new child has started, and is the deepest process."""

    pid: int


class Exited(NamedTuple):
    """A process has ended. Its parent reports it, or the supervisor's own end does for the root."""

    depth: int  # how many processes are left
    code: int  # the exit status, or minus the signal


class TimedOut(NamedTuple):
    """Nothing came before the deadline. No worker sends this: the supervisor's end makes it."""


class Preloaded(NamedTuple):
    """The package is imported, and the process is safe to fork."""


# Events of collection


class PytestStarted(NamedTuple):
    """pytest is about to read its configuration."""

    paths: List[str]  # what its arguments name, relative to the tree


class Capturing(NamedTuple):
    """Descriptors 1 and 2 are now pytest's capture files. The worker waits for a blank line."""


class Collecting(NamedTuple):
    """A folder or a file is about to be collected. The worker waits for `Proceed`."""

    path: str  # relative to the tree; "" says that the last one is done
    is_file: bool


class Skipped(NamedTuple):
    """A file or a class has skipped itself as it was collected."""

    path: str
    detail: str


class Uncollected(NamedTuple):
    """A folder, a file, a class or a test could not be collected."""

    path: str
    detail: str
    is_not_found: bool  # the runner knows nothing by this id


class CollectedTest(NamedTuple):
    """One test of a runner."""

    id: str
    group: str  # its outermost class, or "" for a plain function
    definition: str  # where its code stands, which generated tests have in common


class Collected(NamedTuple):
    """The runner has its tests, and waits for `Run`."""

    tests: List[CollectedTest]
    is_forkable: bool  # whether a fork would have all that this process has


# Events of a run


class Started(NamedTuple):
    """A test is about to be set up."""

    position: int  # in `Collected.tests`


class Finished(NamedTuple):
    """The test has its outcome. The worker waits for a blank line, to keep its output apart."""

    outcome: Outcome
    detail: str
    failed_only_in_teardown: bool = False


class Done(NamedTuple):
    """The runner has ended."""

    passed_canaries: List[str]  # the checks that the code under test has disarmed
    failure: str  # how the session has failed, apart from its tests


class Ending(NamedTuple):
    """The program has ended. Python now waits for its threads, and runs its exit functions."""


class UsedNetwork(NamedTuple):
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


class ShimCall(NamedTuple):
    """A call of `python` or `pytest` in tests/test.sh, which comes on a socket of its own.

    workspace/python_shim.py runs outside this package, so it writes these fields as plain JSON.
    """

    program: str
    args: List[str]
    cwd: str
    env: Dict[str, str]


_REQUESTS = {kind.__name__: kind for kind in Request.__args__}  # type: ignore[attr-defined]
_EVENTS = {kind.__name__: kind for kind in Event.__args__}  # type: ignore[attr-defined]
# Bound at import: tests patch json's functions, and events must get through all the same.
_to_json = json.JSONEncoder().encode
_from_json = json.JSONDecoder().decode


def encode_request(envelope: Envelope) -> bytes:
    """The line for a request, without its line break."""
    kind = type(envelope.request).__name__
    return _to_json([kind, envelope.request, envelope.depth, envelope.fork]).encode()


def decode_request(line: bytes) -> Envelope:
    """The request that `encode_request` has written."""
    kind, fields, depth, fork = _from_json(line.decode())
    request = _REQUESTS[kind](*fields)
    if isinstance(request, StartCall):
        request = request._replace(invocation=Invocation(*request.invocation))
    return Envelope(request, depth, fork)


def encode_event(event: Event) -> bytes:
    """The line for an event, without its line break."""
    return _to_json([event.__class__.__name__, event]).encode()


def decode_event(line: bytes) -> Optional[Event]:
    """The event on a line, or None if it holds none, as when its writer was killed in mid-line."""
    try:
        kind, fields = json.loads(line)
        event: Event = _EVENTS[kind](*fields)
        if isinstance(event, Collected):
            event = event._replace(tests=[CollectedTest(*test) for test in event.tests])
    except (ValueError, KeyError, TypeError):
        return None
    return event
