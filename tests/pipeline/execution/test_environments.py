"""Where a task's pins come from, and which of them are left out."""

from types import SimpleNamespace

import pytest

from support import codes, write_task
from swe_tasks.pipeline.execution.environments import TaskEnvironments
from swe_tasks.task.folder import Task
from swe_tasks.task.lock import Lock, Pin, Resolution


def resolution(requirements, *names):
    pins = [Pin(name=name, version="1", wheels={}) for name in names]
    return Resolution(requirements=requirements, pins=pins)


def pinned(task_environments, requirements):
    return [pin.name for pin in task_environments.pins(requirements).pins]


@pytest.fixture
def locked(tmp_path):
    """Make the environments of a task that has these resolutions in its lock."""

    def make(*resolutions, **options):
        lock = Lock(resolutions=resolutions).model_dump_json()
        task = Task(write_task(tmp_path / "acme__stats-1", files={"base.lock": lock}, **options))
        runner = SimpleNamespace(resolve=lambda asked, *_: resolution(asked, "fresh"))
        return TaskEnvironments(task, runner=runner, is_in_snapshot=task.base.__contains__)

    return make


def test_requirements_that_the_lock_lacks_are_resolved_with_a_warning(locked):
    task_environments = locked(resolution(["six"], "six"))
    assert pinned(task_environments, ["six"]) == ["six"]
    assert task_environments.warnings == []
    assert pinned(task_environments, ["other"]) == ["fresh"]
    assert codes(task_environments.warnings) == {"stale-lock"}


def test_a_release_of_the_edited_module_is_installed_only_if_asked_for(locked):
    task_environments = locked(resolution(["six"], "six", "stats"), resolution(["Stats"], "stats"))
    assert pinned(task_environments, ["six"]) == ["six"]
    assert pinned(task_environments, ["Stats"]) == ["stats"]


def test_an_edited_folder_is_the_project_only_if_it_is_a_package(locked):
    task_environments = locked(
        resolution([], "my-package", "examples"),
        base={"my_package/__init__.py": "a = 1\n", "examples/one.py": "b = 1\n"},
        solution={"my_package/__init__.py": "a = 2\n", "examples/one.py": "b = 2\n"},
    )
    assert pinned(task_environments, []) == ["examples"]
