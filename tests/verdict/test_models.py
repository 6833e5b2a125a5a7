"""Copies of a result are checked as a new one is."""

import pytest
from pydantic import ValidationError

from swe_tasks.task.notes import Note
from swe_tasks.verdict.models import TaskResult, with_fields

FLAKY = TaskResult(id="id", verdict="flaky", reasons=[Note(code="flaky-test", message="")])


def test_a_copy_refuses_an_unknown_field_and_a_wrong_value():
    assert with_fields(FLAKY, cached=True).cached
    with pytest.raises(TypeError, match="no field cahced"):
        with_fields(FLAKY, cahced=True)
    with pytest.raises(ValidationError):
        with_fields(FLAKY, verdict="fine")


def test_a_further_reason_makes_a_task_invalid_and_a_warning_does_not():
    assert FLAKY.amended(warnings=[Note(code="stale-lock", message="")]).verdict == "flaky"
    amended = FLAKY.amended(reasons=[Note(code="control-failed", message="")])
    assert amended.verdict == "invalid"
    assert [reason.code for reason in amended.reasons] == ["flaky-test", "control-failed"]
