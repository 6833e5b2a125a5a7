"""Find the ids that change by themselves, and those that the solution renames.

Ids are compared within a family: the cases of one parametrized test, or the tests that one piece of
code generates. A family that shrinks has lost a test, and that stays a fault.
"""

from collections import defaultdict
from typing import Literal

from swe_tasks.harness.contract.report import RepeatResult

IdChange = Literal["unstable-id", "renamed-id"]

# A family's ids in each repeat of one phase.
_Repeats = list[set[str]]


def find_changing_ids(base: list[RepeatResult], fixed: list[RepeatResult]) -> dict[str, IdChange]:
    """How each id changes that is not steady."""
    base_families = _families(base)
    fixed_families = _families(fixed)
    changing: dict[str, IdChange] = {}
    for family, before in base_families.items():
        # Its file can't be collected with the solution. That is a fault, but no flaky one.
        if family not in fixed_families and _varies(before) and _has_one_size(before):
            ids = set.union(*before)
            if all(fixed[0].uncollected_above(test) for test in ids):
                changing.update(dict.fromkeys(ids, "unstable-id"))
    for family, after in fixed_families.items():
        before = base_families.get(family, [])
        everywhere = set.intersection(*before, *after)
        unsteady = set.union(*before, *after) - everywhere
        if not unsteady or not _has_one_size(before) or not _has_one_size(after):
            continue
        if before and _has_lost_a_test(before[0], after[0], base[0], fixed[0]):
            continue
        if _varies(before) or _varies(after):
            changing.update(dict.fromkeys(unsteady, "unstable-id"))
        elif before and before[0] - after[0]:
            changing.update(dict.fromkeys(unsteady, "renamed-id"))
    return changing


def _families(runs: list[RepeatResult]) -> dict[str, _Repeats]:
    families: defaultdict[str, _Repeats] = defaultdict(lambda: [set() for _ in runs])
    for repeat, run in enumerate(runs):
        for test, definition in run.definitions.items():
            file, _, name = test.partition("::")
            function, bracket, _ = name.partition("[")
            family = function if bracket else definition or name
            families[f"{file}::{family}"][repeat].add(test)
    return families


def _has_one_size(repeats: _Repeats) -> bool:
    return len({len(ids) for ids in repeats}) <= 1


def _varies(repeats: _Repeats) -> bool:
    return any(ids != repeats[0] for ids in repeats)


def _has_lost_a_test(
    before: set[str], after: set[str], base: RepeatResult, fixed: RepeatResult
) -> bool:
    """Whether the ids that have come are fewer than those that have gone, or fewer of them run."""
    gone = before - after
    come = after - before
    passed = [test for test in gone if base.outcome(test) == "passed"]
    running = [test for test in come if fixed.outcome(test) not in ("skipped", "xfailed")]
    return len(come) < len(gone) or len(running) < len(passed)
