"""The two controls that tie a task's base and solution to real releases."""

from ..harness.records import Run
from .classify import state
from .models import Check, Outcomes


def base_control(tests: dict[str, Outcomes], untouched: Run, wheel: str) -> Check:
    """The released wheel must treat every test as the task's base does.

    Ways of failing count as one: a read out of bounds may crash in one build and not in another.
    """
    differences = [
        f"{test} is {untouched.outcome(test)} on it, and {outcomes.base[0]} on the task's base"
        for test, outcomes in tests.items()
        if state([untouched.outcome(test)], mixed="neutral")
        != state(outcomes.base, mixed="neutral")
    ]
    return _check(f"untouched {wheel}", differences, "gives every test the base's outcome")


def release_control(required: list[str], release: Run, wheel: str) -> Check:
    misses = [f"{test} is {release.outcome(test)} on it" for test in release.misses(required)]
    return _check(f"fixed release {wheel}", misses, "passes every F2P and P2P test")


def _check(name: str, faults: list[str], otherwise: str) -> Check:
    more = f"; and {len(faults) - 3} more" if len(faults) > 3 else ""
    detail = "; ".join(faults[:3]) + more or otherwise
    return Check(kind="control", name=name, holds=not faults, detail=detail)
