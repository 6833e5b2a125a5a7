"""A report's figures, in the shape that the templates show."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from ..harness.job import Phase
from ..harness.records import FAILING, Outcome, worst
from ..pipeline.entries import Entry
from ..task.evidence import Fidelity, Note, Verdict
from ..verdict.classify import classify
from ..verdict.grades import Grade
from ..verdict.models import exit_status
from ..verdict.scores import Score, score
from .reading import Report

_FAULTS = ("regression", "still-failing", "flaky-test")
_KIND_ORDER = (*_FAULTS, "F2P", "order-dependent", "P2P", "not counted")


class TestRow(NamedTuple):
    id: str
    kind: str
    outcomes: dict[Phase, list[Outcome]]
    failures: dict[Phase, str]
    is_at_fault: bool


def needs_attention(task: Entry) -> bool:
    return bool(exit_status([task]) or task.drift)


def urgent(tasks: Iterable[Entry]) -> list[Entry]:
    return list(filter(needs_attention, tasks))


def by_urgency(tasks: Iterable[Entry]) -> list[Entry]:
    return sorted(tasks, key=lambda t: (not needs_attention(t), t.verdict == "valid", t.id))


def verdicts(tasks: Iterable[Entry]) -> list[tuple[Verdict, int]]:
    counts = Counter(task.verdict for task in tasks)
    return [(verdict, counts[verdict]) for verdict in get_args(Verdict) if counts[verdict]]


def problems(task: Entry) -> list[Note]:
    return [*task.reasons, *(Note(code="drift", message=message) for message in task.drift)]


def tests_of(task: Entry) -> list[TestRow]:
    """Those that spoil the verdict come first."""
    counted = dict.fromkeys(task.fail_to_pass, "F2P") | dict.fromkeys(task.pass_to_pass, "P2P")
    codes = {reason.code for reason in task.reasons}
    rows = []
    for test, seen in task.tests.items():
        kind = counted.get(test) or classify(seen, fails_alone=False) or "not counted"
        outcomes: dict[Phase, list[Outcome]] = {"base": seen.base, "fixed": seen.fixed}
        kind = "P2P" if kind == "pass-to-pass" else kind
        # Without its device, a test that still fails is nobody's fault.
        is_at_fault = kind in _FAULTS and kind in codes
        rows.append(TestRow(test, kind, outcomes, task.failures.get(test, {}), is_at_fault))
    return sorted(rows, key=lambda row: _KIND_ORDER.index(row.kind))


def tally(task: Entry, phase: Phase) -> list[tuple[Outcome, int]]:
    counts = Counter(worst(getattr(outcomes, phase)) for outcomes in task.tests.values())
    return [(outcome, counts[outcome]) for outcome in get_args(Outcome) if counts[outcome]]


def tone(word: str) -> str:
    """The colour of a verdict, a status or an outcome."""
    if word in ("valid", "resolved", "passed"):
        return "good"
    if word in FAILING or word in ("invalid", "unresolved", "patch-failed"):
        return "bad"
    return "warn" if word in ("flaky", "inconclusive", "drift") else "plain"


def work(*tasks: Entry) -> dict[str, float]:
    """Seconds by step. A result that gives no steps counts as a whole."""
    steps: dict[str, float] = {}
    for task in tasks:
        for step, seconds in (task.timings or {"whole task": task.seconds}).items():
            if 0 < seconds < 1e9:
                steps[step] = steps.get(step, 0) + seconds
    return steps


def slowest(tasks: Iterable[Entry]) -> list[tuple[Entry, float]]:
    return sorted(((task, sum(work(task).values())) for task in tasks), key=lambda pair: -pair[1])


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def scores(report: Report) -> list[Score]:
    """By the rule of `grade`, each model on the tasks that it was given. The best comes first."""
    given: dict[str, dict[str, Fidelity]] = {
        model: dict.fromkeys(ids, "exact") for model, ids in report.unanswered.items()
    }
    for grade in report.results:
        given.setdefault(grade.model, {})[grade.id] = grade.fidelity
    found = (score(model, report.results, tasks) for model, tasks in given.items())
    return sorted(found, key=lambda found: (-found.rate, found.model))


def remarks(found: Score) -> list[str]:
    others = {word: number for word, number in found.statuses.items() if word != "resolved"}
    others |= {"not-exercised": found.not_exercised, "without a prediction": len(found.missing)}
    passes = [f"pass@{k} {rate:.1%}" for k, rate in found.pass_at.items()]
    return passes + [f"{number} {word}" for word, number in others.items() if number]


def grades_by_task(report: Report) -> dict[str, dict[str, list[Grade]]]:
    """Each model's attempts at each task."""
    table: dict[str, dict[str, list[Grade]]] = {
        id: {} for ids in report.unanswered.values() for id in ids
    }
    for grade in report.results:
        table.setdefault(grade.id, {}).setdefault(grade.model, []).append(grade)
    return dict(sorted(table.items()))


def standing(attempts: list[Grade]) -> str:
    statuses = [grade.status for grade in attempts]
    if len(statuses) > 1:
        return f"{statuses.count('resolved')} of {len(statuses)} resolved"
    return statuses[0] if statuses else "no prediction"


def is_alike(attempts: dict[str, list[Grade]], models: list[Score]) -> bool:
    return len({standing(attempts.get(found.model, [])) for found in models}) == 1


def diff_lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each line, with its kind. A patch may be malformed, so this is no parser."""
    for line in patch.removesuffix("\n").split("\n"):
        if line.startswith(("diff ", "index ", "--- a/", "+++ b/", "--- /dev/", "+++ /dev/")):
            yield "file", line
        else:
            yield {"+": "added", "-": "removed", "@": "hunk"}.get(line[:1], "same"), line
