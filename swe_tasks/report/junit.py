"""A report as JUnit's suites and cases: a suite for each task, missing shard and model."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from swe_tasks.pipeline.result_file import ResultRow
from swe_tasks.task.folder import EVIDENCE
from swe_tasks.task.notes import Note
from swe_tasks.verdict.grades import Grade, Problem

from .grade_views import scores
from .result_files import ResultSet
from .views import TestRow, tests_of

CaseStatus = Literal["", "failure", "error", "skipped"]  # the element in a case; none if it passes

_CASE_STATUSES: dict[str, CaseStatus] = {
    "valid": "",
    "resolved": "",
    "needs-hardware": "skipped",
    "error": "error",
}


class Case(NamedTuple):
    name: str
    status: CaseStatus
    message: str
    text: str = ""


class Suite(NamedTuple):
    name: str
    cases: list[Case]
    seconds: float = 0.0


def suites(report: ResultSet) -> list[Suite]:
    """All of a report's suites, in the order in which they are written."""
    found = [Suite(task.id, _task_cases(task), task.seconds) for task in report.tasks]
    for missing in report.missing:
        message = f"Shard {missing.shard} is missing."
        cases = [Case(task_id, "error", message) for task_id in missing.tasks]
        found.append(Suite(f"missing shard {missing.shard}", cases))
    if report.problems:
        found.append(Suite("not graded", [_problem_case(problem) for problem in report.problems]))
    for score in scores(report):
        cases = [_grade_case(grade) for grade in report.results if grade.model == score.model]
        found.append(Suite(score.model, cases))
    return found


def totals(suites: list[Suite]) -> dict[str, object]:
    """The attributes of the root element. JUnit's schema allows `skipped` only on a suite."""
    return {name: value for name, value in counts(*suites).items() if name != "skipped"}


def counts(*suites: Suite) -> dict[str, object]:
    """The attributes of an element that holds `suites`."""
    statuses: Counter[CaseStatus] = Counter()
    for suite in suites:
        statuses.update(case.status for case in suite.cases)
    return {
        "tests": statuses.total(),
        "failures": statuses["failure"],
        "errors": statuses["error"],
        "skipped": statuses["skipped"],
        "time": f"{sum(suite.seconds for suite in suites):.2f}",
    }


def _task_cases(task: ResultRow) -> list[Case]:
    cases = [_case_with_notes("verdict", task.verdict, [*task.reasons, *task.warnings])]
    if task.drift:
        cases.append(Case(EVIDENCE, "failure", "drift", "\n".join(task.drift)))
    return cases + [_test_case(row) for row in tests_of(task)]


def _grade_case(grade: Grade) -> Case:
    name = grade.id if grade.attempt == 1 else f"{grade.id} (attempt {grade.attempt})"
    return _case_with_notes(name, grade.status, grade.reasons)


def _problem_case(problem: Problem) -> Case:
    status: CaseStatus = "error" if problem.code == "task-error" else "skipped"
    return Case(problem.id or f"line {problem.line}", status, problem.code, problem.message)


def _case_with_notes(name: str, word: str, notes: Iterable[Note]) -> Case:
    """The case for a verdict or a grade's status, which is `word`."""
    text = "\n".join(f"{note.code}: {note.message}" for note in notes)
    return Case(name, _CASE_STATUSES.get(word, "failure"), word, text)


def _test_case(row: TestRow) -> Case:
    """The case for one test. An F2P test passes: failing on the base is its purpose."""
    if row.kind in ("F2P", "P2P"):
        return Case(row.id, "", row.kind)
    seen = "; ".join(f"{phase}: {', '.join(outcomes)}" for phase, outcomes in row.outcomes.items())
    text = row.failures.get("fixed") or row.failures.get("base", "")
    return Case(row.id, "failure" if row.is_at_fault else "skipped", f"{row.kind} ({seen})", text)
