import json

import pytest

from support import NEW, OLD, write_files
from swe_tasks.pipeline.verify.drift import drift
from swe_tasks.pipeline.verify.record import write_evidence
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.folder import Task
from swe_tasks.task.notes import WHEEL_HOLDS_FIX, Note
from swe_tasks.verdict.models import TaskResult


@pytest.fixture
def recorded(make_task):
    task = Task(make_task())
    result = TaskResult(id=task.id, verdict="valid", fail_to_pass=[NEW], pass_to_pass=[OLD, "b"])
    write_evidence(task, result)
    return task.folder, result


@pytest.mark.parametrize(
    ("update", "said"),
    [
        ({"seconds": 99.0, "runner": "docker", "pass_to_pass": ["b", OLD]}, ""),
        ({"verdict": "error", "fail_to_pass": []}, ""),
        ({"verdict": "needs-hardware", "fail_to_pass": []}, ""),
        ({"verdict": "flaky"}, "The verdict is flaky, and verified.json says valid."),
        ({"pass_to_pass": ["b"]}, f"P2P only in verified.json: {OLD}."),
        ({"fail_to_pass": [NEW, *"abcde"]}, "F2P only in this run: a, b, c, and 2 more."),
        (
            {"warnings": [Note(code=WHEEL_HOLDS_FIX, message="")]},
            "Warnings only in this run: wheel-holds-fix.",
        ),
    ],
)
def test_which_differences_count(recorded, update, said):
    folder, result = recorded
    assert " ".join(drift(Task(folder), result.model_copy(update=update))) == said


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"verified.json": None}, "is missing"),
        ({"verified.json": "<<<<<<< HEAD"}, "is damaged"),
        ({"instruction.md": "Something else."}, "has changed since"),
    ],
)
def test_evidence_that_does_not_describe_the_task(recorded, files, said):
    folder, result = recorded
    write_files(folder, files)
    [difference] = drift(Task(folder), result)
    assert said in difference


def test_old_evidence_of_a_task_that_turns_invalid_names_the_isolation(make_task):
    folder = make_task()
    evidence = {"id": folder.name, "verdict": "valid", "digest": Task(folder).digest}
    (folder / "verified.json").write_text(json.dumps(evidence))
    said = drift(Task(folder), VerdictSummary(id=folder.name, verdict="invalid"))
    assert 'set `isolation = "class"`' in said[-1]
