"""A job for the harness, made without a task."""

from dataclasses import replace

from swe_tasks.harness.contract.files import File
from swe_tasks.harness.contract.job import Job, ProjectConfig

_BUILD_ONLY = Job(
    phase="fixed",
    repeats=[],
    build="plain",
    build_command="",
    project=ProjectConfig(),
    origin="",
    snapshot_is_runtime_wheel=False,
    base={"stats.py": File.of("")},
    test_patch_files={},
    changes={},
    script=None,
    test_files=[],
    protected=[],
    ignore=[],
    timeout=10,
)


def make_job(**fields):
    """A plain job that runs no test, with `fields` in place of its own."""
    return replace(_BUILD_ONLY, **fields)
