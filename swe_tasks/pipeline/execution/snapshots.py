"""Fetch a task's snapshot from its origin: a git commit, a wheel, or nothing but base/."""

from pathlib import Path

from swe_tasks.profiles import profile_for
from swe_tasks.runners.wheels import ProgressFn
from swe_tasks.task.folder import Task
from swe_tasks.task.origins import commit_archive, git_origin, top_level, wheel_origin
from swe_tasks.task.snapshot import Snapshot

from .environments import TaskEnvironments


def fetch_snapshot(task: Task, environments: TaskEnvironments, progress: ProgressFn) -> Snapshot:
    """The task's snapshot. Its origin is downloaded unless the cache has it."""
    origin = task.manifest.snapshot
    archive = None
    if origin.git and origin.commit:
        if not commit_archive(origin.commit).exists():
            progress("fetching the snapshot")
        is_relative = origin.git.startswith(".")
        address = str(task.folder / origin.git) if is_relative else origin.git
        archive = git_origin(address, origin.commit)
    elif origin.wheel:
        wheel = environments.download_wheel(origin.wheel, progress)
        layout = wheel_layout(task, origin.wheel, environments, progress)
        archive = wheel_origin(wheel.path, wheel.sha256, layout)
    return Snapshot(archive, task.base)


def wheel_layout(
    task: Task, release: str, environments: TaskEnvironments, progress: ProgressFn
) -> dict[str, str]:
    """The wheel's packages, by their folders in the repository.

    Unless a profile knows, a package is taken to be under src/ if the task has a file there.
    """
    known = profile_for(release).project.layout
    if known:
        return known
    paths = [*task.base, *task.solution.paths]
    layout = {}
    for package in top_level(environments.download_wheel(release, progress).path):
        in_src = any(Path(path).is_relative_to(f"src/{package}") for path in paths)
        folder = f"src/{package}" if in_src else package
        layout[folder] = package
    return layout
