"""From grades to each model's score."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from pydantic import BaseModel, ConfigDict

from swe_tasks.task.evidence import Fidelity

from .grades import NOT_EXERCISED, Grade, failed_controls

_Z = 1.959964  # for 95 per cent
_USUAL_K = (1, 2, 5, 10, 100)


class Rate(BaseModel):
    """The share of some tasks that a model has resolved, with its 95 per cent interval."""

    model_config = ConfigDict(frozen=True)

    tasks: int
    resolved: float  # a task with several attempts adds the share of them that resolved it
    rate: float | None  # None if no task counts
    interval: tuple[float, float]

    @property
    def percentage(self) -> str:
        """The rate, for people."""
        return "no score" if self.rate is None else f"{self.rate:.1%}"


class Score(Rate):
    """One model's rate over all tasks, and what lies behind it."""

    model: str
    by_fidelity: dict[Fidelity, Rate]
    pass_at: dict[int, float]
    statuses: dict[str, int]
    not_exercised: int  # misses that changed a file which can't run here
    missing: list[str]  # tasks without a prediction: they count as misses
    errored: list[str]  # tasks whose every attempt met an `error`: they don't count


def wilson(resolved: float, tasks: int) -> tuple[float, float]:
    """The Wilson score interval of a rate."""
    if not tasks:
        return 0.0, 1.0
    centre = resolved + _Z**2 / 2
    spread = _Z * math.sqrt(resolved * (tasks - resolved) / tasks + _Z**2 / 4)
    low = (centre - spread) / (tasks + _Z**2)
    high = (centre + spread) / (tasks + _Z**2)
    return round(max(low, 0.0), 4), round(min(high, 1.0), 4)


def pass_at(k: int, attempts: list[bool]) -> float:
    """The chance that k of the attempts, drawn without replacement, hold one that resolves."""
    if not attempts:
        return 0.0
    return 1 - math.comb(attempts.count(False), k) / math.comb(len(attempts), k)


def counted_attempts(
    model: str, grades: Sequence[Grade], tasks: Iterable[str]
) -> dict[str, list[bool]]:
    """For each of `tasks` that counts for a model, whether each attempt has resolved it.

    A task without a prediction has no attempt, and is a miss.
    """
    own_grades = [grade for grade in grades if grade.model == model]
    # A task that its own solution can't resolve counts for no model, answered or not.
    uncontrolled = failed_controls(grades).keys()
    answered = {grade.id for grade in own_grades}
    attempts: dict[str, list[bool]] = {id: [] for id in tasks}
    for grade in own_grades:
        if grade.status != "error" and grade.id in attempts:
            attempts[grade.id].append(grade.status == "resolved")
    errored = {id for id in answered | uncontrolled if id in attempts and not attempts[id]}
    return {id: attempts[id] for id in attempts if id not in errored}


def score(model: str, grades: Sequence[Grade], tasks: Mapping[str, Fidelity]) -> Score:
    """Score one model. `tasks` are all that can be graded, whether or not it has answered them."""
    own_grades = [grade for grade in grades if grade.model == model]
    counted = counted_attempts(model, grades, tasks)
    overall = rate_of(counted.values())
    by_fidelity = {}
    for fidelity in sorted({tasks[id] for id in counted}):
        by_fidelity[fidelity] = rate_of(counted[id] for id in counted if tasks[id] == fidelity)
    return Score(
        tasks=overall.tasks,
        resolved=overall.resolved,
        rate=overall.rate,
        interval=overall.interval,
        model=model,
        by_fidelity=by_fidelity,
        pass_at=_pass_at_each_k(list(counted.values())),
        statuses=Counter(grade.status for grade in own_grades),
        not_exercised=sum(grade.has_reason(NOT_EXERCISED) for grade in own_grades),
        missing=sorted(id for id, attempts in counted.items() if not attempts),
        errored=sorted(tasks.keys() - counted.keys()),
    )


def _pass_at_each_k(tasks: list[list[bool]]) -> dict[int, float]:
    """The mean pass@k over the tasks, for the usual k. Empty if there is only pass@1."""
    # Beyond the fewest attempts that an answered task has, there is no unbiased estimate.
    largest_k = min((len(attempts) for attempts in tasks if attempts), default=0)
    if largest_k <= 1:
        return {}
    means = {}
    for k in sorted({*_USUAL_K, largest_k}):
        if k <= largest_k:
            means[k] = round(fmean(pass_at(k, attempts) for attempts in tasks), 4)
    return means


def rate_of(tasks: Iterable[list[bool]]) -> Rate:
    """The rate over tasks, each given as whether each of its attempts has resolved it."""
    shares = [pass_at(1, attempts) for attempts in tasks]
    resolved = math.fsum(shares)
    return Rate(
        tasks=len(shares),
        resolved=round(resolved, 4),
        rate=round(resolved / len(shares), 4) if shares else None,
        interval=wilson(resolved, len(shares)),
    )
