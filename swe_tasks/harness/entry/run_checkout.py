"""A checkout's `.git/run`: build its edits as the grader would, and run a command on them."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..contract.bundle import Bundle
from ..contract.exit_statuses import NOT_RUN, USAGE
from ..contract.files import Files
from ..contract.job import Job
from ..contract.paths import WRAPPER_FLAG
from ..contract.removal import remove_tree
from ..contract.report import JobFailedError, JobReport
from ..policy.protected_files import is_protected
from ..run_job import JobPhase
from ..system.processes import describe_exit
from ..system.store import Store
from ..workspace.folders import TREE
from . import wrapper
from .standalone import job_for_checkout, open_sandbox

_KILLED = 128  # a shell adds the signal's number to it
_COMPILER_ERROR = re.compile(r"^\S+:\d+:\d+: (?:fatal )?error: .*", re.MULTILINE)
_ERRORS_SHOWN = 5
_WIDENED = "the command has entered more code that your edits change, and that was not compiled."
_HELP = """\
usage: .git/run COMMAND [ARGUMENT...]

Builds this checkout's edits, compiled code included, and runs COMMAND on them. For example:
  .git/run python try.py
  .git/run pytest test_mine.py"""


class _PrintingStore(Store):
    """Says on stderr that a build is going on. It names no file, which could point at the bug."""

    _has_spoken = False

    def progress(self, text: str) -> None:
        if not self._has_spoken:
            self._has_spoken = True
            _say("building")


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
        status = _Command(command, _with_own_tests(job), work, checkout, Path(origin)).run()
    except (JobFailedError, OSError) as error:
        _say(f"the edits could not be run: {error}")
        return NOT_RUN
    except KeyboardInterrupt:
        return _KILLED + signal.SIGINT
    finally:
        remove_tree(work)
    if status < 0:
        _say(f"the command {describe_exit(status)}.")
        return _KILLED - status
    return status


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


class _Command:
    """A command, and the build of the checkout that it is to run on."""

    def __init__(
        self, words: tuple[str, ...], job: Job, work: Path, checkout: Path, origin: Path
    ) -> None:
        self._is_wrapped = words[0] == WRAPPER_FLAG
        self._words = words[1:] if self._is_wrapped else words
        self._job = job
        self._work = work
        self._checkout = checkout
        with _locked(checkout):
            sandbox = open_sandbox(work, _PrintingStore(_store_folder(checkout, work)), job, origin)
            self._phase = JobPhase(job, sandbox)
        self._workspace = sandbox.workspace
        self._roots = [checkout / root for root in self._phase.sources.import_roots]

    def run(self) -> int:
        """Build, and run it. Return its exit status, which is negative after a signal."""
        if self._is_wrapped and self._job.traits.runs_in_place:
            return _call(self._words, Path.cwd(), wrapper.unbuilt_environment(self._roots))
        try:
            self._build()
        except JobFailedError as error:
            if not self._is_wrapped:
                raise
            return self._run_without_build(error)
        _name_idle_edits(self._job, self._phase.report)
        # A project may go on without an extension that does not compile.
        for line in _COMPILER_ERROR.findall(self._phase.report.build_log)[:_ERRORS_SHOWN]:
            _say(f"the build has gone on after this: {line}")

        status = self._run_on_build()
        while self._phase.build.widen():
            _say(_WIDENED)
            self._build()
            with _locked(self._checkout):
                self._phase.build.remember_width()
            has_used_up_stdin = len(self._words) == 1 or "-" in self._words
            if has_used_up_stdin:
                _say("it is compiled now. Run the command again.")
                return NOT_RUN
            _say("running the command again. Only this run counts.")
            status = self._run_on_build()
        return status

    def _build(self) -> None:
        """Build in the workspace. The tree is written only if commands run in it."""
        with _locked(self._checkout):
            self._phase.prepare()
            spec = self._phase.spec
            if not self._phase.build.writes_in_tree:
                spec = {
                    path: entry for path, entry in spec.items() if not path.startswith(f"{TREE}/")
                }
            self._workspace.reset(spec)

    def _run_without_build(self, error: JobFailedError) -> int:
        _say(f"the edits don't build, so the command runs without the build: {error}")
        hidden = self._work / "hidden"
        wrapper.hide_wheel(self._job, hidden)
        return _call(self._words, Path.cwd(), wrapper.unbuilt_environment([hidden, *self._roots]))

    def _run_on_build(self) -> int:
        tree = self._workspace.tree
        directory = self._working_directory()
        if self._is_wrapped and self._phase.build.writes_in_tree:
            words = [wrapper.in_copy(word, self._checkout, tree) for word in self._words]
            with wrapper.keeping_writes(tree, self._checkout):
                status = _call(words, directory, self._environment())
        else:
            status = _call(self._words, directory, self._environment())
        self._phase.build.what_ran()  # raises for a fault of the build that only a run shows
        return status

    def _working_directory(self) -> Path:
        """The caller's directory, or its twin in the workspace if the build writes there."""
        current = Path.cwd()
        if not (self._phase.build.writes_in_tree and current.is_relative_to(self._checkout)):
            return current
        twin = self._workspace.tree / current.relative_to(self._checkout)
        twin.mkdir(parents=True, exist_ok=True)
        return twin

    def _environment(self) -> dict[str, str]:
        """A test's environment over the caller's, who keeps their home and temporary folder."""
        environment = {**os.environ, **self._workspace.environment(self._phase.sources, repeat=1)}
        for name in ("HOME", "TMPDIR"):
            if name in os.environ:
                environment[name] = os.environ[name]
        if not self._phase.build.writes_in_tree:
            environment["PYTHONPATH"] = os.pathsep.join(map(str, self._roots))
        if self._is_wrapped:
            return wrapper.with_callers_roots(environment)
        return environment


def _store_folder(checkout: Path, work: Path) -> Path:
    """Where compiled files are kept: in the checkout, unless that is another user's."""
    kept = checkout / ".git/built"
    is_writable = os.access(kept if kept.exists() else kept.parent, os.W_OK)
    return kept if is_writable else work / "compiled"


def _call(words: Sequence[str], directory: Path, environment: dict[str, str]) -> int:
    environment = {**environment, "PWD": str(directory)}
    return subprocess.call(words, cwd=directory, env=environment, close_fds=False)


@contextlib.contextmanager
def _locked(checkout: Path) -> Iterator[None]:
    """Keep other calls out of the store, which they share."""
    with open(checkout / ".git/run") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _name_idle_edits(job: Job, report: JobReport) -> None:
    """Say which edits won't take effect."""
    for path in report.dropped:
        _say(f"{path} has the name of an installed module, so the grader leaves it out.")
    if not job.traits.runs_in_place:
        for path in report.not_built:
            _say(f"{path} can't be built here, so the edits to it have no effect.")


def _say(text: str) -> None:
    sys.stderr.write(f"run: {text}\n")  # in one piece, as compiles run side by side
