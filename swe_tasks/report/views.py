"""A report's verdicts, in the shape that the templates show."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from swe_tasks.harness.contract.job import Phase
from swe_tasks.harness.contract.report import FAILING, Outcome, worst
from swe_tasks.pipeline.result_file import ResultRow
from swe_tasks.task.evidence import Verdict
from swe_tasks.task.notes import Note
from swe_tasks.verdict.classify import classify, tests_at_fault
from swe_tasks.verdict.models import exit_status

_KIND_ORDER = (
    "regression",
    "still-failing",
    "flaky-test",
    "F2P",
    "order-dependent",
    "P2P",
    "not counted",
)
_LINE_KINDS = {"+": "added", "-": "removed", "@": "hunk"}


class TestRow(NamedTuple):
    """One line of a task's table of tests."""

    id: str
    kind: str
    outcomes: dict[Phase, list[Outcome]]
    failures: dict[Phase, str]
    is_at_fault: bool


def needs_attention(task: ResultRow) -> bool:
    """Whether the task would fail a CI run."""
    return bool(exit_status([task]) or task.drift)


def urgent(tasks: Iterable[ResultRow]) -> list[ResultRow]:
    """The tasks that need attention."""
    return [task for task in tasks if needs_attention(task)]


def by_urgency(tasks: Iterable[ResultRow]) -> list[ResultRow]:
    """The tasks that need attention, then any others that are not valid, then the rest."""

    def rank(task: ResultRow) -> tuple[bool, bool, str]:
        return not needs_attention(task), task.verdict == "valid", task.id

    return sorted(tasks, key=rank)


def verdicts(tasks: Iterable[ResultRow]) -> list[tuple[Verdict, int]]:
    """How many tasks have each verdict, the best first."""
    counts = Counter(task.verdict for task in tasks)
    return [(verdict, counts[verdict]) for verdict in get_args(Verdict) if counts[verdict]]


def problems(task: ResultRow) -> list[Note]:
    """A task's reasons, and how it differs from its recorded verdict."""
    return [*task.reasons, *(Note(code="drift", message=message) for message in task.drift)]


def tests_of(task: ResultRow) -> list[TestRow]:
    """A row for each of the task's tests. Those that spoil the verdict come first."""
    counted = dict.fromkeys(task.fail_to_pass, "F2P") | dict.fromkeys(task.pass_to_pass, "P2P")
    at_fault = set(tests_at_fault(task))
    rows = []
    for test, outcomes in task.tests.items():
        kind = counted.get(test) or classify(outcomes, is_order_dependent=True)
        if kind is None or test in task.changing_ids:
            kind = "not counted"
        if kind == "pass-to-pass":
            kind = "P2P"
        by_phase: dict[Phase, list[Outcome]] = {"base": outcomes.base, "fixed": outcomes.fixed}
        rows.append(TestRow(test, kind, by_phase, task.failures.get(test, {}), test in at_fault))
    return sorted(rows, key=lambda row: _KIND_ORDER.index(row.kind))


def tally(task: ResultRow, phase: Phase) -> list[tuple[Outcome, int]]:
    """How many tests have each outcome in a phase. A test counts with its worst repeat."""
    counts = Counter(worst(getattr(outcomes, phase)) for outcomes in task.tests.values())
    return [(outcome, counts[outcome]) for outcome in get_args(Outcome) if counts[outcome]]


def tone(word: str) -> str:
    """The colour of a verdict, a status or an outcome."""
    if word in ("valid", "resolved", "passed"):
        return "good"
    if word in FAILING or word in ("invalid", "unresolved", "patch-failed"):
        return "bad"
    if word in ("flaky", "inconclusive", "drift"):
        return "warn"
    return "plain"


def work(*tasks: ResultRow) -> dict[str, float]:
    """Seconds by step. A result that gives no steps counts as a whole."""
    steps: dict[str, float] = {}
    for task in tasks:
        for step, seconds in (task.timings or {"whole task": task.seconds}).items():
            if 0 < seconds < 1e9:  # a result file may hold any number
                steps[step] = steps.get(step, 0) + seconds
    return steps


def slowest(tasks: Iterable[ResultRow]) -> list[tuple[ResultRow, float]]:
    """Each task with its seconds of work, the slowest first."""
    timed = [(task, sum(work(task).values())) for task in tasks]
    return sorted(timed, key=lambda pair: pair[1], reverse=True)


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    if seconds < 100:
        return f"{seconds:.1f} s"
    if seconds < 6000:
        return f"{seconds / 60:.1f} min"
    return f"{seconds / 3600:.1f} h"


def diff_lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each line, with its kind. A patch may be malformed, so this is no parser."""
    for line in patch.removesuffix("\n").split("\n"):
        if line.startswith(("diff ", "index ", "--- a/", "+++ b/", "--- /dev/", "+++ /dev/")):
            yield "file", line
        else:
            yield _LINE_KINDS.get(line[:1], "same"), line
