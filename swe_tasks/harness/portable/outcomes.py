"""The outcomes of a test, and their order."""

import sys
from typing import Iterable

if sys.version_info >= (3, 8):
    from typing import Literal

    Outcome = Literal[
        "passed",
        "xpassed",
        "xfailed",
        "skipped",
        "missing",
        "failed",
        "error",
        "timeout",
        "crashed",
    ]
else:
    Outcome = str

# The values of `Outcome`, from the best to the worst.
OUTCOMES = (
    *("passed", "xpassed", "xfailed", "skipped", "missing"),
    *("failed", "error", "timeout", "crashed"),
)
FAILING = frozenset({"failed", "error", "timeout", "crashed"})


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The one of `outcomes` that `OUTCOMES` lists last."""
    return max(outcomes, key=OUTCOMES.index)
