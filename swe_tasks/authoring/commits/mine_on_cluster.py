"""`mine --scheduler`: workers build the candidates, and send back the valid tasks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from swe_tasks.authoring.git.history import History
from swe_tasks.authoring.git.packed_change import PackedChange
from swe_tasks.authoring.git.repository import open_repo
from swe_tasks.authoring.git.snapshot import cache_commit
from swe_tasks.authoring.writer import GIT_RULE_FILES, draft_task, publish
from swe_tasks.pipeline.scheduling.dask.packed_task import PackedTask
from swe_tasks.pipeline.scheduling.executor import Executor, SessionCall
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.folder import ENVIRONMENT_README, PROPOSAL

from .earlier_runs import remember
from .mine import build_candidate, plan_or_result
from .mined import Mined
from .plan import Choices, TaskPlan
from .reasons import reason_from_error


@dataclass(frozen=True)
class _Built:
    """A worker's answer."""

    mined: Mined
    task: PackedTask | None = None  # if it is valid


def mine_on_cluster(
    history: History,
    commits: list[str],
    into: Path,
    executor: Executor,
    limit: int | None,
    *,
    runner: str,
    choices: Choices,
) -> Iterator[Mined]:
    """Like `mine`. Each round sends as many candidates as the limit may still need."""
    into.mkdir(parents=True, exist_ok=True)
    waiting = list(reversed(commits))
    still_wanted = limit or len(commits)
    while waiting and still_wanted:
        plans: dict[str, TaskPlan] = {}
        while waiting and len(plans) < still_wanted:
            examined = plan_or_result(history, waiting.pop(), into, runner, choices)
            if isinstance(examined, TaskPlan):
                plans[examined.change.head] = examined
                continue
            if examined.status == "kept":
                still_wanted -= 1
            yield examined
        calls = {
            commit: SessionCall(partial(_prepare, plan), partial(_failed, plan))
            for commit, plan in plans.items()
        }
        for commit, built in executor.run(calls):
            mined = _receive(plans[commit], built, into)
            remember(plans[commit], runner, mined)
            if mined.status == "kept":
                still_wanted -= 1
            yield mined


def _prepare(plan: TaskPlan) -> Callable[[Session], _Built]:
    plan = replace(plan, external_files=plan.gather_additions())
    return partial(_build, plan, PackedChange.of(plan.change))


def _build(plan: TaskPlan, packed: PackedChange, session: Session) -> _Built:
    """What a worker does."""
    with packed.opened() as change, draft_task(plan.id) as draft:
        mined = build_candidate(draft, replace(plan, change=change), session)
        if mined.status != "kept":
            return _Built(mined)
        return _Built(mined, PackedTask.of(draft, [PROPOSAL, ENVIRONMENT_README, *GIT_RULE_FILES]))


def _failed(plan: TaskPlan, error: Exception) -> _Built:
    return _Built(Mined.of(plan, [reason_from_error(error)]))


def _receive(plan: TaskPlan, built: _Built, into: Path) -> Mined:
    """Publish the task, if the worker has sent one."""
    if built.task is None:
        return built.mined
    try:
        with built.task.opened() as task:
            if task.manifest.snapshot.commit:  # or its first use here would have to fetch it
                with open_repo(plan.change.git_dir) as repo:
                    cache_commit(repo, plan.change.base)
            publish(task, into / plan.id)
    except Exception as error:
        return _failed(plan, error).mined
    return built.mined
