"""A report as JUnit's suites and cases: a suite for each task, missing shard and model."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from ..pipeline.entries import Entry
from ..task.evidence import Note
from ..task.folder import EVIDENCE
from ..verdict.grades import Grade, Problem
from .reading import Report
from .views import TestRow, scores, tests_of

State = Literal["", "failure", "error", "skipped"]  # the element in a case; none if it passes

_STATES: dict[str, State] = {
    "valid": "",
    "resolved": "",
    "needs-hardware": "skipped",
    "error": "error",
}


class Case(NamedTuple):
    name: str
    state: State
    message: str
    text: str = ""


class Suite(NamedTuple):
    name: str
    cases: list[Case]
    seconds: float = 0.0


def suites(report: Report) -> list[Suite]:
    found = [Suite(task.id, _cases(task), task.seconds) for task in report.tasks]
    for gap in report.missing:
        cases = [Case(id, "error", f"Shard {gap.shard} is missing.") for id in gap.tasks]
        found.append(Suite(f"missing shard {gap.shard}", cases))
    if report.problems:
        found.append(Suite("not graded", [_problem(problem) for problem in report.problems]))
    models = [score.model for score in scores(report)]
    return found + [Suite(m, [_grade(g) for g in report.results if g.model == m]) for m in models]


def counts(*suites: Suite) -> dict[str, object]:
    states = Counter(case.state for suite in suites for case in suite.cases)
    return {
        "tests": states.total(),
        "failures": states["failure"],
        "errors": states["error"],
        "skipped": states["skipped"],
        "time": f"{sum(suite.seconds for suite in suites):.2f}",
    }


def _cases(task: Entry) -> list[Case]:
    cases = [_judged("verdict", task.verdict, [*task.reasons, *task.warnings])]
    if task.drift:
        cases.append(Case(EVIDENCE, "failure", "drift", "\n".join(task.drift)))
    return cases + [_test(row) for row in tests_of(task)]


def _grade(grade: Grade) -> Case:
    name = grade.id if grade.attempt == 1 else f"{grade.id} (attempt {grade.attempt})"
    return _judged(name, grade.status, grade.reasons)


def _problem(problem: Problem) -> Case:
    state: State = "error" if problem.code == "task-error" else "skipped"
    return Case(problem.id or f"line {problem.line}", state, problem.code, problem.message)


def _judged(name: str, word: str, notes: Iterable[Note]) -> Case:
    text = "\n".join(f"{note.code}: {note.message}" for note in notes)
    return Case(name, _STATES.get(word, "failure"), word, text)


def _test(row: TestRow) -> Case:
    """An F2P test passes: failing on the base is its purpose."""
    if row.kind in ("F2P", "P2P"):
        return Case(row.id, "", row.kind)
    seen = "; ".join(f"{phase}: {', '.join(outcomes)}" for phase, outcomes in row.outcomes.items())
    text = row.failures.get("fixed") or row.failures.get("base", "")
    return Case(row.id, "failure" if row.is_at_fault else "skipped", f"{row.kind} ({seen})", text)
