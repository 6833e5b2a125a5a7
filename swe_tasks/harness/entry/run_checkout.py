"""A checkout's `.git/run`: build its edits as the grader would, and run a command on them."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..contract.bundle import Bundle
from ..contract.exit_statuses import NOT_RUN, USAGE
from ..contract.files import Files
from ..contract.job import Job
from ..contract.removal import remove_tree
from ..contract.report import JobFailedError, JobReport
from ..policy.protected_files import is_protected
from ..run_job import JobPhase
from ..system.store import Store
from ..workspace.folders import TREE
from ..workspace.workspace import Workspace
from .standalone import job_for_checkout, open_sandbox

_KILLED = 128  # a shell adds the signal's number to it
_HELP = """\
usage: .git/run COMMAND [ARGUMENT...]

Builds this checkout's edits, compiled code included, and runs COMMAND on them. For example:
  .git/run python try.py
  .git/run pytest test_mine.py"""


class _PrintingStore(Store):
    """Shows progress on stderr."""

    def progress(self, text: str) -> None:
        _say(text)


def main(folder: Path, script: str, origin: str, *command: str) -> int:
    """Run `command` on the checkout whose `.git/run` is `script`, and return the exit status."""
    if not command:
        print(_HELP, file=sys.stderr)
        return USAGE
    if command[0] in ("-h", "--help"):
        print(_HELP)
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    checkout = Path(script).resolve().parents[1]
    work = folder / "work"
    work.mkdir()
    try:
        job = job_for_checkout(Bundle.read(folder), checkout, Path(origin))
        return _build_and_run(_with_own_tests(job), work, checkout, Path(origin), command)
    except (JobFailedError, OSError) as error:
        _say(f"the edits could not be run: {error}")
        return NOT_RUN
    except KeyboardInterrupt:
        return _KILLED + signal.SIGINT
    finally:
        remove_tree(work)


def _with_own_tests(job: Job) -> Job:
    """`job`, with the editor's tests in the hidden tests' place. The grader leaves them out."""
    tests: Files = {}
    changes: Files = {}
    for path, file in job.changes.items():
        if is_protected(path, (), job.source_paths):
            tests[path] = file
        else:
            changes[path] = file
    return replace(job, test_patch_files=tests, changes=changes)


def _build_and_run(
    job: Job, work: Path, checkout: Path, origin: Path, command: tuple[str, ...]
) -> int:
    store = _PrintingStore(checkout / ".git/built")
    with _locked(checkout):
        sandbox = open_sandbox(work, store, job, origin)
        phase = JobPhase(job, sandbox)
        _build(phase, sandbox.workspace)
    _name_idle_edits(job, phase.report)

    status = _run(command, phase, sandbox.workspace, checkout)
    while phase.build.widen():
        _say("the command has entered more code that your edits change, and that was not compiled.")
        with _locked(checkout):
            _build(phase, sandbox.workspace)
            phase.build.remember_width()
        if len(command) == 1 or "-" in command:  # its program came on stdin, and is used up
            _say("it is compiled now. Run the command again.")
            return NOT_RUN
        _say("running the command again. Only this run counts.")
        status = _run(command, phase, sandbox.workspace, checkout)
    if status < 0:
        return _KILLED - status
    return status


@contextlib.contextmanager
def _locked(checkout: Path) -> Iterator[None]:
    """Keep other calls out of the store, which they share."""
    with open(checkout / ".git/run") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _build(phase: JobPhase, workspace: Workspace) -> None:
    """Leave the phase built in the workspace. The tree is written only if commands run in it."""
    phase.prepare()
    spec = phase.spec
    if not phase.build.writes_in_tree:
        spec = {path: entry for path, entry in spec.items() if not path.startswith(f"{TREE}/")}
    workspace.reset(spec)


def _run(command: tuple[str, ...], phase: JobPhase, workspace: Workspace, checkout: Path) -> int:
    directory = _working_directory(phase, workspace, checkout)
    environment = _environment(phase, workspace, checkout)
    status = subprocess.call(command, cwd=directory, env={**environment, "PWD": str(directory)})
    phase.build.what_ran()  # raises for a fault of the build that only a run shows
    return status


def _name_idle_edits(job: Job, report: JobReport) -> None:
    """Say which edits won't take effect."""
    for path in report.dropped:
        _say(f"{path} has the name of an installed module, so the grader leaves it out.")
    if not job.traits.runs_in_place:
        for path in report.not_built:
            _say(f"{path} can't be built here, so the edits to it have no effect.")


def _working_directory(phase: JobPhase, workspace: Workspace, checkout: Path) -> Path:
    """The caller's directory, or its twin in the workspace if the build's products are there."""
    current = Path.cwd()
    if not (phase.build.writes_in_tree and current.is_relative_to(checkout)):
        return current
    twin = workspace.tree / current.relative_to(checkout)
    twin.mkdir(parents=True, exist_ok=True)
    return twin


def _environment(phase: JobPhase, workspace: Workspace, checkout: Path) -> dict[str, str]:
    """A test's environment laid over the caller's, who keeps their home and temporary folder."""
    environment = {**os.environ, **workspace.environment(phase.sources, repeat=1)}
    for name in ("HOME", "TMPDIR"):
        if name in os.environ:
            environment[name] = os.environ[name]
    if not phase.build.writes_in_tree:
        roots = [str(checkout / root) for root in phase.sources.import_roots]
        environment["PYTHONPATH"] = os.pathsep.join(roots)
    return environment


def _say(text: str) -> None:
    sys.stderr.write(f"run: {text}\n")  # in one piece, as compiles run side by side
