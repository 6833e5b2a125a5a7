"""What a new task's run shows to be wrong with its task.toml."""

import math
import re

from swe_tasks.harness.contract.report import FAILING
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.task.manifest import Tests
from swe_tasks.task.patch import Section
from swe_tasks.verdict.models import TaskResult

_TIME_MARGIN = 5  # times the slowest test, as machines differ
_COMMENT_OR_SPACE = re.compile(rb"//.*|\s+")


def files_behind(prepared: PreparedTask, result: TaskResult) -> list[str]:
    """The files in which the wheel's own code raises, in new or changed tests of the fixed phase.

    The commit may rest on an earlier change to them that the wheel lacks.
    """
    graft = prepared.project.graft
    if not (graft and prepared.manifest.traits.compiles):
        return []
    paths = set()
    for test, outcomes in result.tests.items():
        if FAILING.issuperset(outcomes.fixed) and not prepared.id_before_test_patch(test):
            failure = result.failures.get(test, {}).get("fixed", "")
            paths.update(re.findall(prepared.profile.place_of_error, failure))
    new_paths = sorted(paths - prepared.rewound.keys())
    return [path for path in new_paths if graft.takes_in(path) and prepared.snapshot.get(path)]


def device_of_bug(prepared: PreparedTask, result: TaskResult, test_files: list[str]) -> str:
    """The accelerator that the tests are for, or whose code alone can be what they are about."""
    profile = prepared.profile
    tested = {profile.device_of(file) for file in test_files}
    if "cpu" not in tested and result.verdict == "inconclusive":
        return min(tested)
    if {reason.code for reason in result.reasons} != {"no-fail-to-pass"}:
        return "cpu"
    if any(map(profile.is_out_of_reach, result.not_exercised)):
        return "cpu"  # the fix may lie in CPU code that has not run
    sections = filter(_changes_code, prepared.task.solution.sections)
    changed = {profile.device_of(section.path) for section in sections}
    return next((device for device in profile.device_sources if device in changed), "cpu")


def fitting_timeout(result: TaskResult) -> float:
    """The usual time limit, or as many whole minutes as give the slowest test room."""
    return max(Tests().timeout, 60 * math.ceil(_TIME_MARGIN * result.longest_test / 60))


def _changes_code(section: Section) -> bool:
    """Whether a section changes more of its C++ than comments and spaces."""
    for hunk in section.hunks:
        removed, added = (b"".join(hunk.marked(mark)) for mark in (b"-", b"+"))
        if _COMMENT_OR_SPACE.sub(b"", removed) != _COMMENT_OR_SPACE.sub(b"", added):
            return True
    return False
