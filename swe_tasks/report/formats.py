"""A report as text, in each format."""

import base64
import hashlib
from collections.abc import Callable
from importlib.resources import files

from swe_tasks.text import json_text, templates
from swe_tasks.verdict.matrix import PHASE_NAMES, matrix

from . import grade_views, junit, views
from .result_files import ResultSet

_COMMENT_BYTES = 65_000  # GitHub takes 65,536 characters in a comment


def as_json(report: ResultSet) -> str:
    return json_text(report.model_dump()) + "\n"


def as_markdown(report: ResultSet) -> str:
    """A comment for a pull request, with as many tasks as fit, the urgent ones first."""
    for rows, details in ((500, 50), (300, 20), (100, 10), (50, 3), (10, 0)):
        text = _render("report.md.j2", report, rows=rows, details=details)
        if len(text.encode()) <= _COMMENT_BYTES:
            break
    return text


def as_junit(report: ResultSet) -> str:
    return _render(
        "junit.xml.j2",
        report,
        suites=junit.suites(grade_views.with_instructions_apart(report)),
        counts=junit.counts,
        totals=junit.totals,
    )


def as_html(report: ResultSet) -> str:
    """One page that needs no other file. Its policy lets only its own script run."""
    folder = files(__package__) / "templates"
    script = (folder / "report.js").read_text("utf-8")
    style = (folder / "report.css").read_text("utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _render("report.html.j2", report, script=script, script_hash=script_hash, style=style)


def _render(template: str, report: ResultSet, **values: object) -> str:
    report = grade_views.with_instructions_apart(report)
    return (
        templates("swe_tasks.report")
        .get_template(template)
        .render(
            values,
            report=report,
            tasks=views.by_urgency(report.tasks),
            scores=grade_views.scores(report),
            grades=grade_views.grades_by_task(report),
            views=views,
            grade_views=grade_views,
            matrix=matrix,
            phases=PHASE_NAMES,
        )
    )


FORMATS: dict[str, Callable[[ResultSet], str]] = {
    "markdown": as_markdown,
    "junit": as_junit,
    "html": as_html,
    "json": as_json,
}
