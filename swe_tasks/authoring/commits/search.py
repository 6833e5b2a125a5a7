"""Search for an environment in which tests run: try one, read why it fails, and change it."""

import copy
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import get_args

from swe_tasks.authoring.runtime.changes import Change, Failure, Stage, changes
from swe_tasks.authoring.runtime.project import Plan, Project
from swe_tasks.authoring.runtime.pythons import EARLIEST_DAY
from swe_tasks.authoring.runtime.setups import Setup, neighbours_setup, remember
from swe_tasks.errors import TaskError
from swe_tasks.harness.contract.report import FAILING
from swe_tasks.runners.backend import BackendError
from swe_tasks.task.manifest import Runtime
from swe_tasks.text import gist
from swe_tasks.verdict.models import TaskResult

from .plan import TaskPlan

logger = logging.getLogger(__name__)

_MAX_TRIES = 10
# The key that settles a field of a set-up, where it has another name.
_RECIPE_KEYS = {
    "is_dated": "as_of",
    "installs": "build",
    "added": "requires",
    "left_out": "requires",
}
_UNRESOLVED = re.compile(r"requirements can't be met|its source does not build")

# Verifies the task on a runtime, with the command that starts its tests if that is not pytest.
VerifyFn = Callable[[Runtime, str], TaskResult]


@dataclass(frozen=True)
class _Trial:
    """One set-up, and what has come of it."""

    setup: Setup
    plan: Plan
    failure: Failure
    passed: int = 0  # tests, with the solution
    is_final: bool = False  # no other environment would change the verdict

    @property
    def score(self) -> tuple[int, int]:
        return get_args(Stage).index(self.failure.stage), self.passed


@dataclass(frozen=True)
class Found:
    """The best environment, and a line on each that was tried beside the first."""

    runtime: Runtime
    command: str
    tried: list[str] = field(default_factory=list)


def search(project: Project, plan: TaskPlan, verify: VerifyFn) -> Found:
    """Start from what has worked for a neighbouring commit, or else from the commit's own day."""
    day = max(plan.change.day, EARLIEST_DAY)
    own = Setup(as_of=day)
    current = _try(project, neighbours_setup(plan.repo, day) or own, verify)
    best = current
    seen = {current.setup}
    tried: list[str] = []
    proposals = _proposals(project, current, own)
    while len(tried) < _MAX_TRIES and not current.is_final:
        new = (change for change in proposals if change.setup not in seen)
        change = next((change for change in new if _is_open(plan, current.setup, change)), None)
        if change is None:
            break
        seen.add(change.setup)
        tried.append(f"{_summary(current.failure)} Tried {change.what}.")
        project.session.progress("", f"{plan.id}: {tried[-1]}")
        trial = _try(project, change.setup, verify)
        if trial.score > best.score or trial.is_final:
            best = trial
        if trial is best or _has_moved_on(current, trial, change):
            current = trial
            proposals = _proposals(project, current, None)
    if best.passed:
        remember(plan.repo, day, best.setup)
    elif project.why_no_python:  # the Python of its day might have worked
        raise copy.copy(project.why_no_python)
    return Found(best.plan.runtime, best.setup.command, tried)


def _proposals(project: Project, trial: _Trial, own: Setup | None) -> Iterator[Change]:
    """`own` is the commit's own first set-up, which a neighbour's may have taken the place of."""
    if own and trial.failure.errors and trial.failure.stage not in ("ran", "flipped"):
        yield Change("without what worked for a neighbouring commit", own, is_guess=True)
    yield from changes(project, trial.setup, trial.plan, trial.failure)


def _is_open(plan: TaskPlan, setup: Setup, change: Change) -> bool:
    """Whether a change is to something that the recipe has not settled."""
    recipe = plan.choices.recipe
    settled = recipe.runtime.model_fields_set | recipe.tests.model_fields_set
    changed = [name for name, value in change.setup if value != getattr(setup, name)]
    return any(_RECIPE_KEYS.get(name, name) not in settled for name in changed)


def _has_moved_on(before: _Trial, after: _Trial, change: Change) -> bool:
    """Whether a change that a failure has asked for has led to another failure, and no worse."""
    if change.is_guess:
        return False
    is_another = _summary(after.failure) != _summary(before.failure)
    # Of several packages that were added, one may have to go again.
    return is_another and (after.score >= before.score or after.failure.stage == "unresolved")


def _try(project: Project, setup: Setup, verify: VerifyFn) -> _Trial:
    try:
        plan = project.plan(setup)
    except TaskError as error:
        stage: Stage = "unbuilt" if isinstance(error, BackendError) else "unresolved"
        return _Trial(setup, project.plan(setup, asks_backend=False), Failure(stage, error.problem))
    logger.info("%s: trying %s", project.task_id, plan.runtime.model_dump(exclude_defaults=True))
    result = verify(plan.runtime, setup.command)
    passed = sum(set(outcomes.fixed) == {"passed"} for outcomes in result.tests.values())
    codes = {reason.code for reason in result.reasons}
    is_final = not codes.isdisjoint(("error", "patch-does-not-apply"))
    return _Trial(setup, plan, _failure(result, passed), passed, is_final)


def _failure(result: TaskResult, passed: int) -> Failure:
    errors = []
    skips = []
    for test, outcomes in result.tests.items():
        text = result.failures.get(test, {}).get("fixed", "")
        if not FAILING.isdisjoint(outcomes.fixed):
            errors.append(text or test)
        elif "skipped" in outcomes.fixed:
            skips.append(text)
    if not result.tests:
        errors += [reason.message for reason in result.reasons]
    stage: Stage = "unloaded"
    if result.fail_to_pass:
        stage = "flipped"
    elif passed:
        stage = "ran"
    elif any(reason.code == "build-failed" for reason in result.reasons):
        stage = "unbuilt"
    elif any(_UNRESOLVED.search(error) for error in errors):
        stage = "unresolved"
    return Failure(stage, "\n".join(errors), "\n".join(skips))


def _summary(failure: Failure) -> str:
    """One line on a failure. How a process has ended says less than what it has printed."""
    text = re.sub(r"\nThe process exited .*", "", failure.errors or failure.skips or "No test ran")
    line = gist(text.rpartition("cause: ")[2] if failure.stage == "unresolved" else text)
    return line.removeprefix("E ").removeprefix("task.toml:").strip(" .") + "."
