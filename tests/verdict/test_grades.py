"""A grade's status, given what grading has found."""

import pytest

from swe_tasks.harness.contract.report import RepeatResult
from swe_tasks.task.notes import Note
from swe_tasks.verdict.grades import GradeFindings, grade_for

PASSING = RepeatResult(tests={"a": "passed"})
DISARMED = RepeatResult(tests={"a": "passed"}, passed_canaries=["assertEqual"])


def note(code):
    return Note(code=code, message="")


@pytest.mark.parametrize(
    ("found", "status", "reasons"),
    [
        ({}, "resolved", []),
        ({"not_built": ["a.cu"]}, "resolved", []),
        ({"error": note("error")}, "error", ["error"]),
        ({"patch_error": note("patch-does-not-apply")}, "patch-failed", ["patch-does-not-apply"]),
        ({"is_empty": True}, "empty-patch", []),
        ({"job_failure": note("build-failed")}, "unresolved", ["build-failed"]),
        ({"runs": []}, "unresolved", []),
        ({"required": []}, "unresolved", []),
        ({"runs": [DISARMED]}, "unresolved", ["canary-passed"]),
        (
            {"required": ["b"], "not_built": ["a.cu"]},
            "unresolved",
            ["test-failed", "not-exercised"],
        ),
    ],
)
def test_the_first_status_that_fits(found, status, reasons):
    grade = grade_for("id", GradeFindings(**{"runs": [PASSING], "required": ["a"], **found}))
    assert (grade.status, [reason.code for reason in grade.reasons]) == (status, reasons)
