"""Make calls on a wheel, in the environment that its tasks use, and remember what they did."""

import json
import math
import os
import selectors
import signal
import subprocess
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from swe_tasks import cache
from swe_tasks.errors import MachineError, TaskError, UsageError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.profiles import profile_for
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.local import LocalRunner
from swe_tasks.runners.pins import resolve
from swe_tasks.runners.wheels import ProgressFn
from swe_tasks.text import gist

from .catalogue import Call
from .models import PERTURB, Observation, Record

_WORKER = Path(__file__).with_name("call_worker.py")
_CALL_SECONDS = 60
_CALLS_WORTH_AN_IMPORT = 100
_VARIABLES = {
    "OMP_NUM_THREADS": "1",  # threads would not survive the fork
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_PERTURB_": str(PERTURB),
}


class _CachedObservations(Record):
    observations: dict[str, Observation] = {}


def observe(
    wheel: str, calls: Iterable[Call], jobs: int, progress: ProgressFn, *, use_cache: bool = True
) -> dict[str, Observation]:
    """Return what each call does, by its id. Only those that are new to this wheel are made."""
    with LocalRunner() as runner:
        environment = _environment(runner, wheel)
        name = content_hash(".json", environment.key, _WORKER.read_text(), _VARIABLES)
        file = cache.path("results", f"probe-{name}")
        keys, requests = {}, {}
        for call in calls:
            request = call.request
            keys[call.id] = content_hash("", request)
            requests[keys[call.id]] = request
        seen = _read_cached(file) if use_cache else {}
        missing = {key: request for key, request in requests.items() if key not in seen}
        if missing:
            runner.prepare(environment, progress)
            progress(f"calling: 0 of {len(missing)}")
            try:
                with closing(_make_calls(runner.python(environment), missing, jobs)) as answers:
                    for done, (key, observation) in enumerate(answers, 1):
                        seen[key] = observation
                        progress(f"calling: {done} of {len(missing)}")
            finally:  # an interrupted run resumes
                _add_to_cache(file, {key: seen[key] for key in missing if key in seen})
    return {call_id: seen[key] for call_id, key in keys.items()}


def _environment(runner: LocalRunner, wheel: str) -> Environment:
    try:
        return runner.environment(resolve([wheel], profile_for(wheel).implied))
    except TaskError:
        raise UsageError(
            f"the package index has no wheel of {wheel} that can be installed. "
            f"Name a release such as {max(profile_for(wheel).releases)}."
        ) from None


def _read_cached(file: Path) -> dict[str, Observation]:
    return dict((cache.read(file, _CachedObservations) or _CachedObservations()).observations)


def _add_to_cache(file: Path, new: dict[str, Observation]) -> None:
    with cache.lock(file.name):
        merged = {
            key: seen for key, seen in (_read_cached(file) | new).items() if seen.is_repeatable
        }
        cache.write(file, _CachedObservations(observations=merged).model_dump_json())


def _make_calls(
    python: Path, requests: dict[str, dict[str, object]], jobs: int
) -> Generator[tuple[str, Observation], None, None]:
    """Share the calls out among worker processes, and yield each observation with its key."""
    workers = min(jobs, math.ceil(len(requests) / _CALLS_WORTH_AN_IMPORT))
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for number in range(workers):
            share = list(requests)[number::workers]
            folder = stack.enter_context(cache.scratch())
            answers = stack.enter_context(_worker(python, [requests[k] for k in share], folder))
            selector.register(answers, selectors.EVENT_READ, (answers, share, folder))
        while selector.get_map():
            for ready, _ in selector.select():
                answers, share, folder = ready.data
                line = answers.readline()
                if not line.endswith(b"\n"):
                    cause = gist((folder / "log").read_text(errors="replace")) or "it was killed"
                    raise MachineError(
                        f"the probe's process ended early ({cause}). Check that this machine "
                        "can import the wheel, and run again to resume."
                    )
                yield share.pop(0), Observation.model_validate_json(line)
                if not share:
                    selector.unregister(answers)


@contextmanager
def _worker(python: Path, requests: list[dict[str, object]], folder: Path) -> Iterator[IO[bytes]]:
    """Start a worker on these requests, and give the stream of its answers."""
    (folder / "requests").write_text(json.dumps(requests))
    with (
        (folder / "requests").open() as source,
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [python, "-I", "-B", _WORKER, str(_CALL_SECONDS)],
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=folder,
            env={"PATH": os.defpath, "HOME": str(folder), **_VARIABLES},
            start_new_session=True,
        ) as process,
    ):
        try:
            yield cast(IO[bytes], process.stdout)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
