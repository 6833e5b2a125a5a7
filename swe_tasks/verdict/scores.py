"""From grades to each model's score."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import fmean

from pydantic import BaseModel, ConfigDict

from ..task.evidence import Fidelity
from .grades import NOT_EXERCISED, Grade

_Z = 1.959964  # for 95 per cent


class Rate(BaseModel):
    model_config = ConfigDict(frozen=True)

    tasks: int
    resolved: float  # a task with several attempts adds the share of them that resolved it
    rate: float
    interval: tuple[float, float]


class Score(Rate):
    model: str
    by_fidelity: dict[Fidelity, Rate]
    pass_at: dict[int, float]
    statuses: dict[str, int]
    not_exercised: int  # misses that changed a file which can't run here
    missing: list[str]  # tasks without a prediction: they count as misses
    errored: list[str]  # tasks whose every attempt met an `error`: they don't count


def wilson(resolved: float, tasks: int) -> tuple[float, float]:
    if not tasks:
        return 0.0, 1.0
    centre = resolved + _Z**2 / 2
    spread = _Z * math.sqrt(resolved * (tasks - resolved) / tasks + _Z**2 / 4)
    low, high = ((centre + sign * spread) / (tasks + _Z**2) for sign in (-1, 1))
    return round(max(low, 0.0), 4), round(min(high, 1.0), 4)


def pass_at(k: int, attempts: list[bool]) -> float:
    """The chance that k of the attempts, drawn without replacement, hold one that resolves."""
    return (
        1 - math.comb(attempts.count(False), k) / math.comb(len(attempts), k) if attempts else 0.0
    )


def score(model: str, grades: Iterable[Grade], tasks: Mapping[str, Fidelity]) -> Score:
    """`tasks` are all that can be graded, whether or not the model has answered them."""
    grades = [grade for grade in grades if grade.model == model]
    attempts: dict[str, list[bool]] = {id: [] for id in tasks}
    for grade in grades:
        if grade.status != "error":
            attempts[grade.id].append(grade.status == "resolved")
    answered = {grade.id for grade in grades}
    counted = {id: tries for id, tries in attempts.items() if tries or id not in answered}
    # Beyond the fewest attempts that an answered task has, there is no unbiased estimate.
    most = min((len(tries) for tries in counted.values() if tries), default=0)
    ks = sorted({k for k in (1, 2, 5, 10, 100, most) if 1 <= k <= most}) if most > 1 else []
    return Score(
        model=model,
        **dict(_rate(counted.values())),
        by_fidelity={
            fidelity: _rate(tries for id, tries in counted.items() if tasks[id] == fidelity)
            for fidelity in sorted({tasks[id] for id in counted})
        },
        pass_at={k: round(fmean(pass_at(k, tries) for tries in counted.values()), 4) for k in ks},
        statuses=Counter(grade.status for grade in grades),
        not_exercised=sum(any(n.code == NOT_EXERCISED for n in grade.reasons) for grade in grades),
        missing=sorted(tasks.keys() - answered),
        errored=sorted(attempts.keys() - counted.keys()),
    )


def _rate(tasks: Iterable[list[bool]]) -> Rate:
    shares = [pass_at(1, attempts) for attempts in tasks]
    resolved = math.fsum(shares)
    return Rate(
        tasks=len(shares),
        resolved=round(resolved, 4),
        rate=round(resolved / len(shares), 4) if shares else 0.0,
        interval=wilson(resolved, len(shares)),
    )
