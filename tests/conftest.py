"""Fixtures that all tests share.

A test with a `sandbox`, `docker`, `paddle` or `slow` marker uses the caller's cache, for its wheels
and environments. Every other test is `quick`. It gets an empty cache, no package index and no
Docker engine, so it fails if it lacks a marker that it needs.
"""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from functools import cache

import hypothesis
import pytest

from support import write_task
from swe_tasks import settings
from swe_tasks.errors import MachineError
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.pipeline.verify.one import VerifyOptions, verify_task
from swe_tasks.runners.docker import DockerRunner
from swe_tasks.task.folder import Task

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")

NOT_QUICK = ("sandbox", "docker", "paddle", "slow")
STARTS_SANDBOXES = {"verify", "runner", "session_for"}


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if STARTS_SANDBOXES.intersection(item.fixturenames):
            item.add_marker("sandbox")
        if not any(item.get_closest_marker(name) for name in NOT_QUICK):
            item.add_marker("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Cut a quick test off from the machine, with its fixtures of every scope."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        if item.get_closest_marker("quick"):
            patch.setattr("support.IN_QUICK_TEST", True)
            patch.setenv("SWE_TASKS_CACHE", f"{folder}/cache")
            patch.setenv("DOCKER_HOST", f"unix://{folder}/no-engine")
            patch.setenv("PIP_NO_INDEX", "1")
            patch.setenv("UV_OFFLINE", "1")
            patch.setenv("UV_NO_CACHE", "1")
        settings.load()
        return (yield)


@pytest.fixture(autouse=True)
def keep_sigterm_handler():
    """Undo what the command's `main` sets, for the tests that call it in this process."""
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def use_cache_folder(monkeypatch):
    """A function that moves the cache to a folder, for this process and those that it starts."""

    def use(folder):
        monkeypatch.setenv("SWE_TASKS_CACHE", str(folder))
        settings.load()

    return use


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "small"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=6m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("mounting a tmpfs needs root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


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
        session.close()


@pytest.fixture
def verify(request, session_for):
    """Verify a task folder in this process: locally, or on both runners beside `runner`."""
    name = request.getfixturevalue("runner") if "runner" in request.fixturenames else "local"

    def run(folder, **options):
        return verify_task(
            Task(folder), session_for(name), VerifyOptions(**{"use_cache": False, **options})
        )

    return run
