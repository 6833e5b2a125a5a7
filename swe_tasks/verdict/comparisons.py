"""Compare two models task by task, which tells more than their two intervals do."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, pairwise
from statistics import fmean

from pydantic import BaseModel, ConfigDict

from .grades import Grade
from .scores import counted_attempts, pass_at

_MOST_FOR_ALL_PAIRS = 4  # with more models, each is compared only with the next best
_SIGNIFICANT = 0.05


class Comparison(BaseModel):
    """Two models on the tasks that count for both."""

    model_config = ConfigDict(frozen=True)

    first: str
    second: str
    tasks: int
    first_better: int  # tasks on which a larger share of its attempts has resolved
    second_better: int
    difference: float  # of their rates on those tasks
    p_value: float  # of the exact sign test, two-sided

    @property
    def conclusion(self) -> str:
        """What the test shows, for people."""
        p_value = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        if self.p_value < _SIGNIFICANT:
            return f"is unlikely to be chance ({p_value})"
        return f"may be chance ({p_value})"


def compare_models(grades: Sequence[Grade], tasks: Mapping[str, Iterable[str]]) -> list[Comparison]:
    """Compare pairs of models, the better one first. `tasks` are those of each model."""
    shares = {}
    for model, ids in tasks.items():
        counted = counted_attempts(model, grades, ids)
        if counted:
            shares[model] = {id: pass_at(1, attempts) for id, attempts in counted.items()}
    models = sorted(shares, key=lambda model: (-fmean(shares[model].values()), model))
    pairs = combinations(models, 2) if len(models) <= _MOST_FOR_ALL_PAIRS else pairwise(models)
    comparisons = []
    for first, second in pairs:
        common = shares[first].keys() & shares[second].keys()
        if common:
            gaps = [shares[first][id] - shares[second][id] for id in sorted(common)]
            comparisons.append(_comparison(first, second, gaps))
    return comparisons


def sign_test(wins: int, losses: int) -> float:
    """The chance of a split at least so uneven, if either model were as likely to win a task."""
    tail = sum(math.comb(wins + losses, number) for number in range(min(wins, losses) + 1))
    return min(2 * tail / (1 << (wins + losses)), 1.0)


def _comparison(first: str, second: str, gaps: list[float]) -> Comparison:
    gaps = [round(gap, 9) for gap in gaps]  # 1 of 3 and 2 of 6 are a tie
    wins = sum(gap > 0 for gap in gaps)
    losses = sum(gap < 0 for gap in gaps)
    return Comparison(
        first=first,
        second=second,
        tasks=len(gaps),
        first_better=wins,
        second_better=losses,
        difference=round(fmean(gaps), 4),
        p_value=sign_test(wins, losses),
    )
