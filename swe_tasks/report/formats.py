"""A report as text, in each format."""

import base64
import hashlib
from collections.abc import Callable
from importlib.resources import files

from ..text import json_text, templates
from ..verdict.matrix import PHASE_NAMES, matrix
from . import junit, views
from .reading import Report

_COMMENT_BYTES = 65_000  # GitHub takes 65,536 characters in a comment


def as_json(report: Report) -> str:
    return json_text(report.model_dump()) + "\n"


def as_markdown(report: Report) -> str:
    """With as many tasks as fit in a pull request, those that need attention first."""
    for rows, details in ((500, 50), (300, 20), (100, 10), (50, 3), (10, 0)):
        text = _render("report.md.j2", report, rows=rows, details=details)
        if len(text.encode()) <= _COMMENT_BYTES:
            break
    return text


def as_junit(report: Report) -> str:
    return _render("junit.xml.j2", report, suites=junit.suites(report), counts=junit.counts)


def as_html(report: Report) -> str:
    """The page's policy lets its own script run and nothing else, and lets it load nothing."""
    folder = files(__package__) / "templates"
    script, style = ((folder / name).read_text("utf-8") for name in ("report.js", "report.css"))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _render("report.html.j2", report, script=script, script_hash=script_hash, style=style)


def _render(template: str, report: Report, **values: object) -> str:
    return (
        templates("swe_tasks.report")
        .get_template(template)
        .render(
            values,
            report=report,
            tasks=views.by_urgency(report.tasks),
            scores=views.scores(report),
            grades=views.grades_by_task(report),
            views=views,
            matrix=matrix,
            phases=PHASE_NAMES,
        )
    )


FORMATS: dict[str, Callable[[Report], str]] = {
    "markdown": as_markdown,
    "junit": as_junit,
    "html": as_html,
    "json": as_json,
}
