"""A checkout's `.git/run`: build its edits as the grader would, and run a command on them."""

from __future__ import annotations

import fcntl
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from .job import Job
from .mirror import remove
from .phase import build_job
from .protect import is_protected
from .records import RefusedError
from .standalone import Order, open_context
from .store import Store

_NOT_RUN = 125  # as for `env` and `docker run`, whose own failures are told from the command's
_USAGE = """\
usage: .git/run COMMAND [ARGUMENT...]

Builds this checkout's edits, compiled code included, and runs COMMAND on them. For example:
  .git/run python try.py
  .git/run pytest test_mine.py"""


class _WatchedStore(Store):
    def say(self, progress: str) -> None:
        _say(progress)


def main(folder: Path, script: str, origin: str, *command: str) -> int:
    if not command or command[0] in ("-h", "--help"):
        print(_USAGE, file=sys.stdout if command else sys.stderr)
        return 0 if command else 2
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    checkout = Path(script).resolve().parents[1]
    (folder / "work").mkdir()
    try:
        job = Order.read(folder).job_for(checkout, Path(origin))
        return _run(job, folder / "work", checkout, Path(origin), command)
    except (RefusedError, OSError) as error:
        _say(f"the edits could not be run: {error}")
        return _NOT_RUN
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        remove(folder / "work")


def _run(job: Job, work: Path, checkout: Path, origin: Path, command: tuple[str, ...]) -> int:
    # The grader leaves out the editor's own tests. Here they take the hidden tests' place.
    tests = {path: file for path, file in job.changes.items() if is_protected(path, ())}
    job = replace(
        job, tests=tests, changes={p: f for p, f in job.changes.items() if p not in tests}
    )
    store = _WatchedStore(checkout / ".git/built")
    with open(checkout / ".git/run") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        context = open_context(work, store, job, origin)
        sources, graft, report = build_job(job, context)
    for path in report.dropped:
        _say(f"{path} has the name of an installed module, so the grader leaves it out.")
    for path in report.not_built if job.build != "plain" else ():
        _say(f"{path} can't be built here, so the edits to it have no effect.")

    workspace = context.workspace
    env = {**os.environ, **workspace.variables(sources, 1)}
    env.update({name: os.environ[name] for name in ("HOME", "TMPDIR") if name in os.environ})
    here = Path.cwd()
    if job.build != "command":
        env["PYTHONPATH"] = os.pathsep.join(str(checkout / root) for root in sources.import_roots)
    elif here.is_relative_to(checkout):  # the build's products are in the workspace's tree
        here = workspace.tree / here.relative_to(checkout)
        here.mkdir(parents=True, exist_ok=True)
    status = subprocess.call(command, cwd=here, env={**env, "PWD": str(here)})
    if graft:
        graft.what_ran()  # raises if it could not be loaded
    return 128 - status if status < 0 else status


def _say(text: str) -> None:
    sys.stderr.write(f"run: {text}\n")  # in one piece, as compiles run side by side
