"""Find the commits of a history that may make a task, without running anything."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from swe_tasks.authoring.git.change import UnusableCommitError
from swe_tasks.authoring.git.history import History
from swe_tasks.task.notes import Note

from .mined import Mined
from .plan import Choices, TaskPlan, plan_task

logger = logging.getLogger(__name__)

# Python, and the languages that its extensions are written in.
_SOURCE_FILE = re.compile(r"(?!docs?/|setup\.py$).*\.(py|pyx|c|cc|cpp|cxx|h|hpp|cu|cuh|rs)")


@dataclass(frozen=True)
class Filters:
    """Which commits of a history to look at."""

    revision: str = "HEAD"
    message: re.Pattern[str] | None = None
    paths: list[str] = field(default_factory=list)
    since: date = date.min
    until: date = date.max


def select(history: History, filters: Filters) -> list[str]:
    """The commits that pass the filters, newest first."""
    selected = []
    for commit_hash in history.walk(filters.revision, filters.paths):
        commit = history.repo.commit(commit_hash)
        if not filters.since <= commit.committed_datetime.date() <= filters.until:
            continue
        if filters.message and not filters.message.search(str(commit.message)):
            continue
        selected.append(commit_hash)
    logger.info("commits that pass the filters: %d", len(selected))
    return selected


def spread(history: History, commits: list[str], most: int, choices: Choices) -> list[str]:
    """Up to `most` candidates among `commits`, evenly spread, and in their order.

    Each of `most` equal stretches gives its first candidate. Where one has none, others give more.
    """
    most = min(most, len(commits))
    stretches = []
    for number in range(most):
        stretch = commits[number * len(commits) // most : (number + 1) * len(commits) // most]
        stretches.append(_candidates(history, stretch, choices))
    chosen: set[str] = set()
    while stretches and len(chosen) < most:
        stretch_candidates = stretches.pop(0)
        commit = next(stretch_candidates, None)
        if commit:
            chosen.add(commit)
            stretches.append(stretch_candidates)
    return [commit for commit in commits if commit in chosen]


def examine(history: History, commit: str, choices: Choices) -> TaskPlan | Mined:
    """The commit's plan if it is a candidate, or else why it is dropped."""
    try:
        return _plan(history, commit, choices)
    except UnusableCommitError as error:
        logger.info("dropped: %s", error)
        return Mined(
            commit=commit,
            title=str(history.repo.commit(commit).summary),
            status="dropped",
            reasons=[Note(code=error.code, message=str(error))],
            cause=error.code,
        )


def _candidates(history: History, commits: list[str], choices: Choices) -> Iterator[str]:
    for commit in commits:
        if isinstance(examine(history, commit, choices), TaskPlan):
            yield commit


def _plan(history: History, commit: str, choices: Choices) -> TaskPlan:
    """The commit's plan. Unlike `add`, this refuses a solution without source or its data."""
    plan = plan_task(history, history.commit(commit, may_fetch=False), choices)
    has_source = any(_SOURCE_FILE.fullmatch(path) for path in plan.files.solution)
    if not (has_source or plan.files.source_data):
        raise UnusableCommitError("no-code", f"{commit[:12]} changes no code besides its tests.")
    return plan
