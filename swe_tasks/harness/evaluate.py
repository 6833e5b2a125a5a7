"""An export's evaluation: run the hidden tests on a checkout's edits, and say what passed.

Stdout gets a PASSED or FAILED line for each required test, and nothing else. The exit status is 0
for resolved, 1 for unresolved, and 3 when the machine failed.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
import traceback
from dataclasses import asdict, replace
from pathlib import Path

from .job import Job
from .mirror import remove
from .phase import run_job
from .processes import adopt_orphans, end_children, hide_descriptors
from .records import Report, Run
from .standalone import ORIGIN, TESTBED, Order, open_context
from .store import Store

_NOBODY = 65534
_SHOWN = 10  # failures that are explained


def main(folder: Path) -> int:
    adopt_orphans()
    hide_descriptors()
    os.umask(0o022)
    folder.chmod(0o755)
    order = Order.read(folder)
    try:
        report = _report(order, folder / "work")
    except OSError as error:
        _explain(f"The machine failed, which says nothing about the edits: {error}")
        return 3
    run, required = report.runs[0] if report.runs else Run(), list(order.required)
    misses = run.misses(required)
    if report.refusal:
        _explain(": ".join(report.refusal))
    for path in report.dropped:
        _explain(f"{path} is protected, so the edits to it were left out.")
    for path in report.not_built:
        _explain(f"{path} can't be built here, so the edits to it had no effect.")
    for check in run.passed_canaries:
        _explain(f"A test that must fail has passed: the edits disarm {check}.")
    for test in misses[:_SHOWN] if report.runs else ():
        _explain(f"{test}: {run.outcome(test)}\n{run.detail(test)}")
    failed = set(required if run.passed_canaries else misses)
    for test, name in order.required.items():
        print("FAILED" if test in failed else "PASSED", name)
    return 0 if run.resolves(required) else 1


def _report(order: Order, work: Path) -> Report:
    origin = Path(ORIGIN)
    if order.origin_sha256 and (
        not origin.is_file()
        or hashlib.sha256(origin.read_bytes()).hexdigest() != order.origin_sha256
    ):
        return Report(refusal=("changed-image", f"{ORIGIN} is not the task's snapshot."))
    if not os.path.isdir(TESTBED):
        return Report(refusal=("changed-image", f"{TESTBED} is gone."))
    job = order.job_for(Path(TESTBED), origin)
    report = _run_apart(job, work)
    return _run_apart(replace(job, private=True), work) if report.was_refused_a_write else report


def _run_apart(job: Job, work: Path) -> Report:
    """As another user, who can write neither to our output nor to the image."""
    work.mkdir()
    ours, theirs = os.pipe()
    if not os.fork():
        try:
            os.close(ours)
            with open(theirs, "w") as pipe:
                pipe.write(json.dumps(_answer(job, work)) + "\n")
        finally:
            os._exit(0)
    os.close(theirs)
    with open(ours) as pipe:
        line = pipe.readline()
    end_children()
    remove(work)
    if not line.endswith("\n"):
        return Report(refusal=("crashed", "the harness was killed while the edits ran."))
    answer = json.loads(line)
    if isinstance(answer, str):
        raise ChildProcessError(answer)
    return Report(**{**answer, "runs": [Run(**run) for run in answer["runs"]]})


def _answer(job: Job, work: Path) -> object:
    """The report, or the text of what went wrong."""
    try:
        if os.getuid() == 0:
            os.chown(work, _NOBODY, _NOBODY)
            os.setgroups([])
            os.setgid(_NOBODY)
            os.setuid(_NOBODY)
        os.chdir(work)
        adopt_orphans()
        hide_descriptors()
        return asdict(run_job(job, open_context(work, Store(work / "store"), job, Path(ORIGIN))))
    except Exception as error:
        return str(error) if isinstance(error, OSError) else traceback.format_exc()


def _explain(text: str) -> None:
    """The code under test has written some of `text`, so no line may look like a harness's own."""
    for line in text.replace(">>>>>", "> > >").splitlines():
        print(f"| {line} |", file=sys.stderr)
