"""An export's evaluation: run the hidden tests on a checkout's edits, and say what passed.

Stdout gets a PASSED or FAILED line for each required test, and nothing else. The exit status is 0
for resolved, 1 for unresolved, and 3 when the machine or the harness failed.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
import traceback
from dataclasses import asdict, replace
from pathlib import Path
from typing import NoReturn
from zipfile import BadZipFile

from ..contract.bundle import Bundle
from ..contract.channel import InternalFault, MachineFault, Report
from ..contract.exit_statuses import FAULT, RESOLVED, UNRESOLVED
from ..contract.job import Job
from ..contract.paths import ORIGIN, TESTBED
from ..contract.removal import remove_tree
from ..contract.report import JobReport, RepeatResult
from ..portable.children import adopt_orphans, end_children, hide_descriptors
from ..run_job import run_job
from ..system.store import Store
from .standalone import job_for_checkout, open_sandbox

_NOBODY = 65534  # the user and group that tests run as
_MAX_EXPLAINED_TESTS = 10


def main(folder: Path) -> int:
    """Score the image's checkout with the bundle in `folder`, and return the exit status."""
    adopt_orphans()
    hide_descriptors()
    os.umask(0o022)
    folder.chmod(0o755)
    bundle = Bundle.read(folder)
    try:
        report = _evaluate(bundle, folder / "work")
    except OSError as error:
        _explain(f"The machine failed, which says nothing about the edits: {error}")
        return FAULT
    if report.failure and report.met_a_limit:
        # With no solution at hand as a control, the edits get the benefit of the doubt.
        _explain(f"The machine may be too small: {report.failure[1]}")
        return FAULT

    required = list(bundle.required)
    _explain_report(report, required)
    run = report.runs[0] if report.runs else RepeatResult()
    failed = set(run.misses(required)).intersection(required)
    # A disarmed check, or a failure outside the lists, has no line of its own.
    if run.passed_canaries or not (failed or run.resolves(required)):
        failed = set(required)
    for test, name in bundle.required.items():
        print("FAILED" if test in failed else "PASSED", name)
    return RESOLVED if run.resolves(required) else UNRESOLVED


def _evaluate(bundle: Bundle, work: Path) -> JobReport:
    """Run the bundle's job on the checkout's edits, unless the image has been tampered with."""
    origin = Path(ORIGIN)
    wrong_origin = JobReport(failure=("changed-image", f"{ORIGIN} is not the task's snapshot."))
    if bundle.origin_sha256 and not _has_hash(origin, bundle.origin_sha256):
        return wrong_origin
    if not os.path.isdir(TESTBED):
        return JobReport(failure=("changed-image", f"{TESTBED} is gone."))
    try:
        job = job_for_checkout(bundle, Path(TESTBED), origin)
    except BadZipFile:
        return wrong_origin
    report = _run_in_child(job, work)
    if report.was_refused_a_write:
        return _run_in_child(replace(job, copy_site_packages=True), work)
    return report


def _has_hash(file: Path, sha256: str) -> bool:
    return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == sha256


def _run_in_child(job: Job, work: Path) -> JobReport:
    """Do `job` as another user, who can write neither to our output nor to the image."""
    work.mkdir()
    read_end, write_end = os.pipe()
    if os.fork() == 0:
        _child_main(job, work, read_end, write_end)
    os.close(write_end)
    with open(read_end) as pipe:
        line = pipe.readline()
    end_children()
    remove_tree(work)
    if not line.endswith("\n"):
        return JobReport(failure=("crashed", "the harness was killed while the edits ran."))
    answer: Report | MachineFault | InternalFault = json.loads(line)
    if answer["event"] == "machine-fault":
        raise ChildProcessError(answer["text"])
    if answer["event"] == "internal-fault":
        raise ChildProcessError(answer["traceback"])
    return JobReport.from_json(answer["report"])


def _child_main(job: Job, work: Path, read_end: int, write_end: int) -> NoReturn:
    """Write the answer to the pipe, and exit without any of the parent's clean-up."""
    try:
        os.close(read_end)
        with open(write_end, "w") as pipe:
            pipe.write(json.dumps(_answer(job, work)) + "\n")
    finally:
        os._exit(0)


def _answer(job: Job, work: Path) -> Report | MachineFault | InternalFault:
    """Do `job` in this process, and return the message that a sandbox would end it with."""
    try:
        _drop_root(work)
        os.chdir(work)
        adopt_orphans()
        hide_descriptors()
        sandbox = open_sandbox(work, Store(work / "store"), job, Path(ORIGIN))
        return Report(event="report", report=asdict(run_job(job, sandbox)))
    except OSError as error:
        return MachineFault(event="machine-fault", text=str(error))
    except Exception:
        return InternalFault(event="internal-fault", traceback=traceback.format_exc())


def _drop_root(work: Path) -> None:
    """If this process is root's, become `nobody`, who is given `work`."""
    if os.getuid() == 0:
        os.chown(work, _NOBODY, _NOBODY)
        os.setgroups([])
        os.setgid(_NOBODY)
        os.setuid(_NOBODY)


def _explain_report(report: JobReport, required: list[str]) -> None:
    """Say which edits had no effect, and why required tests did not pass."""
    if report.failure:
        code, message = report.failure
        _explain(f"{code}: {message}")
    for path in report.dropped:
        _explain(f"{path} is protected, so the edits to it were left out.")
    for path in report.not_built:
        _explain(f"{path} can't be built here, so the edits to it had no effect.")
    if not report.runs:
        return
    run = report.runs[0]
    if run.script_failure:
        _explain(f"The tests' script {run.script_failure}")
    for check in run.passed_canaries:
        _explain(f"A test that must fail has passed: the edits disarm {check}.")
    if run.was_stopped:
        _explain("The first hang decides, so the tests after it were not run.")
    for test in run.misses_worth_naming(required)[:_MAX_EXPLAINED_TESTS]:
        _explain(f"{test}: {run.outcome(test)}\n{run.detail(test)}")


def _explain(text: str) -> None:
    """Print `text` to stderr, with each line between bars.

    The code under test has written some of it, so no line may look like a harness's own.
    """
    for line in text.replace(">>>>>", "> > >").splitlines():
        print(f"| {line} |", file=sys.stderr)
