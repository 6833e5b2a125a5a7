"""Programs written against the release's Python API keep working."""

import inspect
from pathlib import Path

import pytest

import swe_tasks
from support import NEW, OLD
from swe_tasks import SweTasksError, TaskResult, verify

from .stored import STORED, VARYING, lost, stored


def released_result(number):
    """A task's result in verify.json, without the two keys that only the command adds."""
    row = stored("results/verify.json")["tasks"][number - 1]
    del row["patches"], row["drift"]
    return row


def test_the_names_are_exported():
    assert set(swe_tasks.__all__) >= {"SweTasksError", "TaskResult", "verify"}
    assert issubclass(SweTasksError, Exception)


def test_verify_keeps_its_signature():
    signature = inspect.signature(verify)
    defaults = {"runner": "auto", "repeat": 2, "jobs": None, "use_cache": True}
    assert {name: signature.parameters[name].default for name in defaults} == defaults
    assert signature.bind().args == ()
    assert signature.bind("a", "b", "c", **defaults).args == ("a", "b", "c")


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("no-such-task", {"runner": "local"}),
        ("tasks", {"runner": "local", "repeat": 0}),
        ("tasks", {"runner": "local", "jobs": 0}),
        ("tasks", {"runner": "no-such-runner"}),
    ],
)
def test_a_wrong_call_raises(task, options):
    with pytest.raises(SweTasksError) as raised:
        verify(STORED / task, **options)
    assert raised.value.exit_status == 2


def test_a_broken_task_is_a_result_and_no_exception(work):
    results = verify(str(work / "unrunnable/acme__stats-6"), runner="local")
    assert isinstance(results, list)
    assert [(r.verdict, r.reasons[0].code) for r in results] == [("invalid", "bad-task")]


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5])
def test_a_stored_result_loads_and_dumps(number):
    released = released_result(number)
    result = TaskResult.model_validate(released)
    assert lost(released, result.model_dump(mode="json")) == []
    assert TaskResult.model_validate_json(result.model_dump_json()) == result
    for field in released.keys() - {"reasons", "warnings", "tests", "checks"}:
        assert getattr(result, field) == released[field]


def test_the_parts_of_a_result_keep_their_attributes():
    released = released_result(1)
    result = TaskResult(**released)
    assert result.required == [NEW, OLD]
    assert (result.tests[NEW].base, result.tests[NEW].fixed) == (["failed"] * 2, ["passed"] * 2)
    checks = [(c.kind, c.name, c.holds, c.detail) for c in result.checks]
    assert checks == [tuple(check.values()) for check in released["checks"]]
    warning = result.warnings[0]
    assert (warning.code, warning.message) == tuple(released["warnings"][0].values())
    assert f"{warning.code} {result.verdict} {result.build}" == "untested-hunk valid plain"


def test_a_result_needs_only_an_id_and_a_verdict_and_is_frozen():
    result = TaskResult(id="acme__stats-1", verdict="valid")
    assert (result.required, result.reasons, result.tests, result.cached) == ([], [], {}, False)
    with pytest.raises(ValueError, match="frozen"):
        result.verdict = "invalid"


def test_amending_adds_findings_and_a_reason_makes_the_task_invalid():
    valid, invalid = TaskResult(**released_result(1)), TaskResult(**released_result(4))
    warned = valid.amended(warnings=invalid.warnings, checks=valid.checks)
    assert (warned.verdict, warned.checks) == ("valid", valid.checks * 2)
    assert warned.warnings == valid.warnings + invalid.warnings
    refuted = valid.amended(reasons=invalid.reasons)
    assert (refuted.verdict, refuted.reasons) == ("invalid", invalid.reasons)
    assert (valid.verdict, valid.reasons) == ("valid", [])


@pytest.mark.sandbox
def test_each_call_uses_the_cache_that_the_environment_names_then(work, tmp_path, monkeypatch):
    released = released_result(3) | {"checks": [], "timings": {}}
    for name, is_cached in [("first", False), ("second", False), ("first", True)]:
        monkeypatch.setenv("SWE_TASKS_CACHE", str(tmp_path / name))
        (result,) = verify(work / "tasks/acme__stats-3", runner="local", jobs=2)
        assert isinstance(result, TaskResult)
        assert lost(released, result.model_dump(mode="json"), VARYING) == []
        assert result.cached is is_cached
        assert Path(result.logs).is_relative_to(tmp_path / name)
