"""`load_tasks`: a set's tasks, as a program that prompts a model needs them."""

import logging
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from swe_tasks import settings
from swe_tasks.errors import TaskError, UsageError
from swe_tasks.pipeline.grade.eligibility import check_eligible, recorded_verdict
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.discover import find_tasks
from swe_tasks.task.folder import SOLUTION, Task
from swe_tasks.text import one_line

from .instructions import instruction_for

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoadedTask:
    """One task. Show a model `instruction` and the checkout in `image`, and nothing else."""

    id: str
    title: str
    repo: str
    build: str
    instruction: str = field(repr=False)
    folder: Path = field(repr=False)
    solution: str | None = field(default=None, repr=False)  # a patch, if it was asked for
    split: str = "public"

    @cached_property
    def image(self) -> str:
        """The name of its image, which `swe-tasks export --build-images` builds.

        The first use may download the task's snapshot, and verifies a task that has no evidence.
        """
        from .eligible import prepare_export  # Docker's client is slow to import
        from .images import task_tag

        with Session() as session:
            return task_tag(prepare_export(Task(self.folder), session))


def load_tasks(
    *tasks: str | os.PathLike[str], with_solutions: bool = False, instruction: str = "full"
) -> list[LoadedTask]:
    """Read tasks, without running or downloading anything.

    A task is a folder, a folder of them, or an id or PR number in the default set. One that can't
    be read, or whose `verified.json` bars it from scoring a model, is left out with a warning.
    With `instruction="brief"`, the tasks that have a brief instruction give that.
    """
    if instruction not in ("full", "brief"):
        raise UsageError(f'instruction must be "full" or "brief", not {instruction!r}.')
    settings.load()
    loaded = []
    for folder in find_tasks(tasks):
        try:
            loaded.append(_load(Task(folder), instruction, with_solution=with_solutions))
        except TaskError as error:
            logger.warning("%s", one_line(f"{folder} is left out: {error}"))
    return loaded


def _load(task: Task, instruction: str, *, with_solution: bool) -> LoadedTask:
    recorded = recorded_verdict(task)
    if recorded and recorded.verdict != "error":
        check_eligible(recorded)
    solution = None
    if with_solution:
        solution = task.data(SOLUTION).decode("utf-8-sig", "surrogateescape")
    return LoadedTask(
        id=task.id,
        title=task.manifest.title,
        repo=task.manifest.repo,
        build=task.manifest.runtime.build,
        instruction=instruction_for(task, instruction, in_image=True),
        folder=task.folder,
        solution=solution,
        split=task.manifest.source.split,
    )
