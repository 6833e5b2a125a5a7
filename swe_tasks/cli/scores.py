"""Grades and scores, for a person at a terminal."""

from rich.console import Console
from rich.text import Text

from swe_tasks.pipeline.grade.many import GradeSummary
from swe_tasks.text import count, first_few, one_line
from swe_tasks.verdict.comparisons import Comparison
from swe_tasks.verdict.grades import Grade
from swe_tasks.verdict.scores import Rate, Score

from .terminal import ProgressDisplay, status, table


def announce_grade(progress: ProgressDisplay, grade: Grade, total: int) -> None:
    """Show that one of `total` grades is known."""
    progress.total = total
    cached = ", cached" if grade.cached else ""
    progress.finish(grade.id, grade.status, f" ({grade.model}{cached})")


def print_grading(grading: GradeSummary, out: Console) -> None:
    for grade in grading.results:
        if grade.status != "resolved" or grade.warnings:
            who = one_line(f"{grade.id} ({grade.model}, attempt {grade.attempt}): ")
            out.print(Text.assemble(who, status(grade.status)), soft_wrap=True)
            for note in [*grade.reasons, *grade.warnings]:
                out.print(one_line(f"  {note.code}: {note.message}"), soft_wrap=True)
    for problem in grading.problems:
        out.print(one_line(f"{problem.code}: {problem.message}"), soft_wrap=True)
    rows = []
    for score in grading.scores:
        rows.append(_row(score.model, "all", score))
        for fidelity, rate in score.by_fidelity.items():
            rows.append(_row("", fidelity, rate))
    out.print()
    out.print(table(["Model", "Tasks", "Resolved", "Rate", "95% interval"], rows))
    for score in grading.scores:
        for remark in _remarks(score):
            out.print(one_line(f"{score.model}: {remark}"), soft_wrap=True)
    for comparison in grading.comparisons:
        out.print(one_line(_comparison(comparison)), soft_wrap=True)
    if grading.not_predicted:
        left_out = (
            f"{count(len(grading.not_predicted), 'task')}: {_some_ids(grading.not_predicted)}"
        )
        remark = f"--only-predicted changes the denominator. These rates leave out {left_out}"
        out.print(one_line(remark), soft_wrap=True)
    out.print(f"Version of the set: {', '.join(grading.sets)}")


def _comparison(found: Comparison) -> str:
    return (
        f"{found.first} against {found.second}, on {count(found.tasks, 'task')}: better on "
        f"{found.first_better}, worse on {found.second_better}, "
        f"{100 * found.difference:+.1f} points. That {found.conclusion}."
    )


def _row(model: str, part: str, rate: Rate) -> list[str]:
    interval = "{:.1%} to {:.1%}".format(*rate.interval) if rate.tasks else ""
    return [model, part, f"{rate.resolved:g} of {rate.tasks}", rate.percentage, interval]


def _remarks(score: Score) -> list[str]:
    """Return what a reader must know beside a model's rate."""
    remarks = []
    if not score.tasks:
        remarks.append("no task could be graded, so there is no score.")
    if score.pass_at:
        remarks.append(", ".join(f"pass@{k} {rate:.1%}" for k, rate in score.pass_at.items()))
    if score.missing:
        remarks.append(f"missing predictions, counted as misses: {_some_ids(score.missing)}")
    errors = score.statuses.get("error", 0)
    if errors:
        remarks.append(f"{count(errors, 'error')}, not counted. Mend the cause, and run again.")
    if score.errored:
        remarks.append(f"tasks left out of the rate for those errors: {_some_ids(score.errored)}")
    if score.not_exercised:
        remarks.append(f"misses that changed files not run here: {score.not_exercised}")
    return remarks


def _some_ids(ids: list[str]) -> str:
    return first_few(ids, 5)
