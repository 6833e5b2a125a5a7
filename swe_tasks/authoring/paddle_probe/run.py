"""Have workers make calls in an environment, and remember what the calls did."""

import json
import math
import os
import selectors
import signal
import subprocess
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.runners.wheels import ProgressFn
from swe_tasks.text import gist

from .models import PERTURB, Observation, Record

Request = Mapping[str, object]

_HERE = Path(__file__).parent
OPERATOR_ROUTES = _HERE / "templates" / "operator_routes.py"

# Imports `workers` as a package of its own, since the environment has none of our dependencies.
_START = (
    "import runpy, sys; sys.path.append(sys.argv.pop()); "
    "runpy.run_module('workers.{}', run_name='__main__')"
)
_CALL_SECONDS = 60
_CALLS_WORTH_AN_IMPORT = 100
VARIABLES = {
    "OMP_NUM_THREADS": "1",  # threads would not survive the fork
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_PERTURB_": str(PERTURB),
}


class _CachedObservations(Record):
    observations: dict[str, Observation] = {}


@dataclass(frozen=True)
class Interpreter:
    """A Python in which workers run."""

    key: str  # changes when its packages do
    prepare: Callable[[], Path]  # returns the program; called only if a call has to be made
    remedy: str  # for when a worker dies in it


@dataclass(frozen=True)
class Workers:
    """How calls are made."""

    jobs: int
    progress: ProgressFn
    use_cache: bool = True

    def answer(
        self, interpreter: Interpreter, program: str, requests: Mapping[str, Request]
    ) -> dict[str, Observation]:
        """Return what a program of `workers` observes for each request. Only new ones are made."""
        sources = [file.read_text() for file in _sources(program)]
        name = content_hash(".json", interpreter.key, sources, VARIABLES)
        file = cache.path("results", f"probe-{name}")
        keys = {call_id: content_hash("", request) for call_id, request in requests.items()}
        seen = _read_cached(file) if self.use_cache else {}
        missing = {key: requests[call_id] for call_id, key in keys.items() if key not in seen}
        if missing:
            command = [str(interpreter.prepare()), "-I", "-B", "-c", _START.format(program)]
            self.progress(f"calling: 0 of {len(missing)}")
            try:
                answers = _make_calls(command, missing, self.jobs, interpreter.remedy)
                with closing(answers):
                    for done, (key, observation) in enumerate(answers, 1):
                        seen[key] = observation
                        self.progress(f"calling: {done} of {len(missing)}")
            finally:  # an interrupted run resumes
                _add_to_cache(file, {key: seen[key] for key in missing if key in seen})
        return {call_id: seen[key] for call_id, key in keys.items()}


def _sources(program: str) -> list[Path]:
    """Return the files that decide what a program observes."""
    files = [_HERE / "workers" / f"{name}.py" for name in ("forks", "arrays", program)]
    return [*files, OPERATOR_ROUTES]


def _read_cached(file: Path) -> dict[str, Observation]:
    return dict((cache.read(file, _CachedObservations) or _CachedObservations()).observations)


def _add_to_cache(file: Path, new: dict[str, Observation]) -> None:
    with cache.lock(file.name):
        merged = {
            key: seen for key, seen in (_read_cached(file) | new).items() if seen.is_repeatable
        }
        cache.write(file, _CachedObservations(observations=merged).model_dump_json())


def _make_calls(
    command: list[str], requests: dict[str, Request], jobs: int, remedy: str
) -> Generator[tuple[str, Observation], None, None]:
    """Share the calls out among worker processes, and yield each observation with its key."""
    workers = min(jobs, math.ceil(len(requests) / _CALLS_WORTH_AN_IMPORT))
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for number in range(workers):
            share = list(requests)[number::workers]
            folder = stack.enter_context(cache.scratch())
            answers = stack.enter_context(_worker(command, [requests[k] for k in share], folder))
            selector.register(answers, selectors.EVENT_READ, (answers, share, folder))
        while selector.get_map():
            for ready, _ in selector.select():
                answers, share, folder = ready.data
                line = answers.readline()
                if not line.endswith(b"\n"):
                    cause = gist((folder / "log").read_text(errors="replace")) or "it was killed"
                    raise MachineError(
                        f"the probe's process ended early ({cause}). {remedy}, "
                        "and run again to resume."
                    )
                yield share.pop(0), Observation.model_validate_json(line)
                if not share:
                    selector.unregister(answers)


@contextmanager
def _worker(command: list[str], requests: list[Request], folder: Path) -> Iterator[IO[bytes]]:
    """Start a worker on these requests, and give the stream of its answers."""
    (folder / "requests").write_text(json.dumps(requests))
    with (
        (folder / "requests").open() as source,
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [*command, str(_CALL_SECONDS), _HERE],
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=folder,
            env={"PATH": os.defpath, "HOME": str(folder), **VARIABLES},
            start_new_session=True,
        ) as process,
    ):
        try:
            yield cast(IO[bytes], process.stdout)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
