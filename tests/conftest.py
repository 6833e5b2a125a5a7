"""Fixtures that all tests share.

Tests use the caller's cache, for its wheels and environments. A test that needs a cache of its own
sets SWE_TASKS_CACHE.
"""

import itertools
import os
import uuid
from functools import cache

import pytest
from hypothesis import settings

from support import write_task
from swe_tasks.errors import MachineError
from swe_tasks.pipeline.session import Session
from swe_tasks.pipeline.verify import Options, verify_task
from swe_tasks.runners.docker import DockerRunner
from swe_tasks.task.folder import Task

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@cache
def why_no_docker():
    try:
        DockerRunner(lambda text: None)
    except MachineError as error:
        return str(error)
    return None


def pytest_runtest_setup(item):
    if item.get_closest_marker("docker") and (reason := why_no_docker()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(params=["local", pytest.param("docker", marks=pytest.mark.docker)])
def runner(request):
    """Runs the test on both runners."""
    return request.param


@pytest.fixture
def make_task(tmp_path):
    """`support.write_task`, each time in a new folder under `tmp_path/tasks` with a unique id."""
    numbers, unique = itertools.count(1), uuid.uuid4().hex[:8]

    def make(*arguments, **options):
        folder = tmp_path / "tasks" / f"acme__stats{unique}-{next(numbers)}"
        return write_task(folder, *arguments, **options)

    return make


@pytest.fixture(scope="session")
def session_for():
    """One session for each runner. Tests are quicker so, and prove that tasks don't leak."""
    sessions = {}

    def get(runner):
        if runner not in sessions:
            sessions[runner] = Session(runner, jobs=2)
        return sessions[runner]

    yield get
    for session in sessions.values():
        session.__exit__()


@pytest.fixture
def verify(request, session_for):
    """Verify a task folder in this process: locally, or on both runners beside `runner`."""
    name = request.getfixturevalue("runner") if "runner" in request.fixturenames else "local"

    def run(folder, **options):
        return verify_task(
            Task(folder), session_for(name), Options(**{"use_cache": False, **options})
        )

    return run
