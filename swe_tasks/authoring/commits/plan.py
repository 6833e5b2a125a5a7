"""Work out what task a change would make, without writing or running anything."""

import logging
import re
from dataclasses import dataclass
from datetime import date

from swe_tasks.authoring.git.change import Change
from swe_tasks.authoring.git.external_files import Additions, ExternalFiles
from swe_tasks.authoring.git.history import History
from swe_tasks.authoring.git.repository import open_repo
from swe_tasks.authoring.git.snapshot import room_in_base
from swe_tasks.authoring.git.split import Split, split
from swe_tasks.authoring.git.tags import LastTag, last_tag, version_at
from swe_tasks.authoring.runtime.recipe import NO_RECIPE, Recipe
from swe_tasks.errors import UsageError
from swe_tasks.profiles import profile_for, profile_for_tree
from swe_tasks.profiles.profile import Profile
from swe_tasks.task.manifest import Runtime
from swe_tasks.text import first_few

logger = logging.getLogger(__name__)

_PATHS_LOGGED = 10


@dataclass(frozen=True)
class Choices:
    """What the user has chosen for every new task. Where they have not, we choose."""

    wheel: Runtime | None = None  # with just the keys that name the wheel
    timeout: float | None = None
    recipe: Recipe = NO_RECIPE
    name: str | None = None  # the repository's, as owner/name
    max_unstable: int = 0  # how many old tests may be ignored for being flaky


NO_CHOICES = Choices()


@dataclass(frozen=True)
class TaskPlan:
    """All that is known of a task before anything is written."""

    id: str
    repo: str  # owner/name
    url: str | None
    profile: Profile
    change: Change
    files: Split
    external_files: ExternalFiles | Additions  # the latter on a machine without the clone
    choices: Choices
    created_at: date
    version: str | None  # the project's
    tag: LastTag

    def gather_additions(self) -> Additions:
        """The files of its submodules and of Git LFS. This may have to fetch them."""
        if isinstance(self.external_files, Additions):
            return self.external_files
        with open_repo(self.change.git_dir) as repo:
            return self.external_files.gather(
                repo,
                self.change,
                self.files.paths,
                room_in_base(repo, self.change.base, self.url),
                submodules=not self.profile.releases,  # a wheel has them compiled in
            )


def plan_task(
    history: History, change: Change, choices: Choices = NO_CHOICES, files: Split | None = None
) -> TaskPlan:
    """Name the task, and split its files unless they are given.

    Raises `UnusableCommitError` if it lacks code or tests.
    """
    logger.info("the change is %s..%s: %s", change.base[:12], change.head[:12], change.title)
    with open_repo(change.git_dir) as repo:
        # Known by its tree, so that a fork or a clone without a remote is known as well.
        profile = profile_for_tree(lambda path: bool(repo.git.ls_tree(change.base, "--", path)))
        files = files or split(repo, change, profile.is_built)
        version = version_at(repo, change.base)
        tag = last_tag(repo, change.base)
    if choices.wheel and profile.releases and profile_for(choices.wheel.wheel) != profile:
        raise UsageError(
            f"--wheel {choices.wheel.wheel} is no wheel of {profile.repo}. "
            f"Give one of {' or '.join(profile.distributions)}."
        )
    repo_name = choices.name or profile.repo or history.name
    task_id = _task_id(repo_name, change)
    logger.info("%s: the test patch gets %s", task_id, first_few(files.tests, _PATHS_LOGGED))
    logger.info("%s: the solution gets %s", task_id, first_few(files.solution, _PATHS_LOGGED))
    return TaskPlan(
        id=task_id,
        repo=repo_name,
        url=history.url or profile.url,
        profile=profile,
        change=change,
        files=files,
        external_files=history.external_files,
        choices=choices,
        created_at=change.day,
        version=version,
        tag=tag,
    )


def _task_id(repo_name: str, change: Change) -> str:
    """Such as `acme__stats-12`. Without a pull request, the commit's hash is the number."""
    stem = re.sub(r"[^\w.-]+", "_", repo_name.replace("/", "__"), flags=re.ASCII)
    return f"{stem}-{change.pr or change.head[:10]}"
