"""Choose what a commit's tests run on."""

import logging
from collections.abc import Iterable
from datetime import date

from swe_tasks.errors import TaskError
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.profiles.profile import Profile
from swe_tasks.task.manifest import Runtime

from .project import Project
from .pythons import EARLIEST_DAY
from .setups import Setup
from .wheel_ranking import rank_wheels

logger = logging.getLogger(__name__)


def wheel_runtimes(
    prepared: PreparedTask, profile: Profile, day: date, given: Runtime
) -> list[Runtime]:
    """The runtimes to try for a commit that runs on a wheel, likeliest first.

    `given` has the keys that the user has settled.
    """
    task = prepared.task
    build = wheel_build(profile, task.solution.paths)
    runtime = Runtime(requires=profile.test_requirements)
    if not profile.releases:
        project = Project(
            prepared.session, task.id, prepared.snapshot, task.test_patch, task.solution, Runtime()
        )
        declared = declared_runtime(project, day)
        runtime = Runtime(requires=declared.requires, import_paths=declared.import_paths)
    runtime = runtime.model_copy(update={"build": build, **given.model_dump(exclude_unset=True)})
    if given.wheel:
        return [runtime]
    runner = prepared.session.runner
    ranked = rank_wheels(profile, day, prepared.snapshot, build, runner, prepared.progress)
    return [runtime.model_copy(update={"wheel": wheel}) for wheel, _ in ranked]


def wheel_build(profile: Profile, changed: Iterable[str]) -> str:
    """The build for a change: `graft` if a graft would compile or include it, else `overlay`."""
    graft = profile.project.graft
    if graft and any(map(graft.takes_in, changed)):
        return "graft"
    return "overlay"


def declared_runtime(project: Project, day: date) -> Runtime:
    """The runtime that a project asks for on that day. No test is run to check it."""
    setup = Setup(as_of=max(day, EARLIEST_DAY))
    try:
        return project.plan(setup).runtime
    except TaskError as error:
        logger.info("%s: the project is not built, as %s", project.task_id, error.problem)
        return project.plan(setup.but(installs=False)).runtime
