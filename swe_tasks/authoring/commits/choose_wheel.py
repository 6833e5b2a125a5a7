"""Which wheels are worth a full run: evidence that costs seconds, and what a wheel can mend."""

import logging
import shlex
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from pathlib import PurePosixPath

from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.profiles.profile import Profile
from swe_tasks.task.notes import WHEEL_HOLDS_FIX
from swe_tasks.text import gist
from swe_tasks.verdict.models import TaskResult

logger = logging.getLogger(__name__)

_LOAD = "import runpy, sys; runpy.run_path(sys.argv[1])"


def why_tests_do_not_load(prepared: PreparedTask, test_files: Iterable[str]) -> str:
    """The error of the first test file that can't be imported on the task's wheel, if any.

    The solution's Python is laid over the wheel. Nothing is compiled, and no test runs.
    """
    lines = ["set -e"]
    for file in map(PurePosixPath, test_files):
        command = shlex.join(["python", "-c", _LOAD, file.name])
        lines.append(f"(cd ./{shlex.quote(str(file.parent))} && {command})")
    job = prepared.job("fixed", prepared.apply(prepared.task.solution), [1])
    report = prepared.submit(replace(job, build="overlay", script="\n".join(lines))).result()
    failures = [run.script_failure for run in report.runs if run.script_failure]
    return gist(failures[0]) if failures else ""


def may_mend(result: TaskResult, profile: Profile, tried: str, other: str, day: date) -> bool:
    """Whether the release `other` may do better than the one that has given `result`.

    It must lie on the other side of the commit's `day`, or it would differ from it in the same way.
    """
    is_later = profile.releases[tried] > day
    if is_later == (profile.releases[other] > day):
        return False
    if result.warns(WHEEL_HOLDS_FIX):
        return is_later
    if result.verdict != "inconclusive":
        return False
    codes = {reason.code for reason in result.reasons}
    if "build-failed" in codes:
        return True
    if any(map(profile.is_out_of_reach, result.not_exercised)):
        return False  # no wheel that lacks the fix can be given that part of it
    if codes == {"no-fail-to-pass"}:
        return is_later  # it may hide the bug with a later fix to another file
    return True
