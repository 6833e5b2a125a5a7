"""Find the change that a pull request makes. docs/reference/mining.md gives the rules."""

import contextlib
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from swe_tasks.errors import MachineError, UsageError
from swe_tasks.task.git import Repo
from swe_tasks.text import count

from .branches import branch_change, contains, count_commits
from .change import Change, UnusableCommitError
from .history import History
from .messages import list_gitlab_merges
from .repository import (
    ALL_BRANCHES,
    UPSTREAM_HEAD,
    MissingRefError,
    default_branch_tip,
    fetch,
    find_commit,
    open_repo,
)
from .split import split

logger = logging.getLogger(__name__)


def find_pull_request(history: History, number: int, progress: Callable[[str], None]) -> Change:
    """The pull request's head against its nearest merge base, or else the commit that merged it."""
    refs = [f"refs/pull/{number}/head", f"refs/merge-requests/{number}/head"]  # GitHub, GitLab
    head = _find_head(history.repo, refs)
    merged = _merged_change(history, number, has_head=head is not None)
    branch = _branch_of(history, refs, head, merged, progress)
    if branch and merged:
        change = replace(branch, title=merged.title, body=merged.body, day=merged.day)
    elif branch:
        change = branch
    elif merged:
        logger.info("pull request %d: taking %s, which names it", number, merged.head[:12])
        change = merged
    else:
        raise _not_found(history, number, refs, has_head=head is not None)
    with open_repo(change.git_dir) as repo:
        taken = count(count_commits(repo, change), "commit")
        subject = str(repo.commit(change.base).summary)
    progress(f"Pull request {number}: took {taken} after the base {change.base[:12]} ({subject}).")
    return replace(change, pr=number)


def _find_head(repo: Repo, refs: list[str]) -> str | None:
    """The commit of the first of `refs` that the repository has."""
    for ref in refs:
        commit = find_commit(repo, ref)
        if commit:
            return commit
    return None


def _merged_change(history: History, number: int, *, has_head: bool) -> Change | None:
    """The commit that names the pull request. Of several, the one that makes a task.

    If that leaves several, the default branch's decides: the others are backports or copies.
    """
    named = list_gitlab_merges(history.repo, number) or history.commits_by_pr.get(number, [])
    candidates = named
    if len(named) > 1:
        candidates = [commit for commit in named if _may_make_task(history, commit)]
    if len(candidates) > 1:
        tip = default_branch_tip(history.repo)
        candidates = [
            commit for commit in candidates if tip and contains(history.repo, tip, commit)
        ]
    if len(candidates) == 1:
        return history.commit(candidates[0])
    if named and not has_head:
        listed = ", ".join(
            f'{commit[:12]} "{history.repo.commit(commit).summary!s}"' for commit in named
        )
        raise UsageError(f"several commits name #{number}: {listed}. Choose one with --commit.")
    return None


def _may_make_task(history: History, commit: str) -> bool:
    """Whether a commit changes both code and tests, or can't be ruled out."""
    try:
        change = history.commit(commit)
        with open_repo(change.git_dir) as repo:
            split(repo, change)
    except UnusableCommitError as error:
        return error.code == "shallow"  # without its parent, nothing shows what it changes
    return True


def _branch_of(
    history: History,
    refs: list[str],
    head: str | None,
    merged: Change | None,
    progress: Callable[[str], None],
) -> Change | None:
    """The pull request's own commits. The remote is asked only where the clone leaves a doubt."""
    repo = history.repo
    known_bases = []
    # A commit of the pull request itself may name it too, and that one did not merge it.
    if merged and head and not contains(repo, head, merged.head):
        known_bases.append(merged.base)
    in_clone = branch_change(repo, head, known_bases)
    if in_clone:
        # Where the clone's branches are behind, what they lack looks like the pull request's own.
        is_in_doubt = not known_bases and count_commits(repo, in_clone) > 1
    else:
        is_in_doubt = merged is None
    if not is_in_doubt or not history.remote:
        return in_clone
    try:
        return _branch_on_remote(history, refs, in_clone) or in_clone
    except MachineError as error:
        if in_clone:
            progress(f"The base may be too old, as only the clone's branches are known: {error}")
        elif not isinstance(error, MissingRefError):
            raise
        return in_clone


def _branch_on_remote(history: History, refs: list[str], in_clone: Change | None) -> Change | None:
    """The pull request against the remote's branches. `in_clone` is what the clone makes of it."""
    repo = history.scratch_repo
    refspecs = [ALL_BRANCHES, f"HEAD:{UPSTREAM_HEAD}"]
    options = ["--update-head-ok"]
    if in_clone:
        fetch(repo, history.remote, *refspecs, options=options)
        return branch_change(repo, in_clone.head, [in_clone.base])
    if (Path(repo.git_dir) / "shallow").exists():
        options.append("--unshallow")  # the merge base may be older than all that the clone has
    for ref in refs:
        with contextlib.suppress(MissingRefError):
            fetch(repo, history.remote, *refspecs, f"{ref}:{ref}", options=options)
            return branch_change(repo, find_commit(repo, ref), [])
    return None


def _not_found(history: History, number: int, refs: list[str], *, has_head: bool) -> UsageError:
    if has_head or (history.remote and _find_head(history.scratch_repo, refs)):
        lack = "no commit of its own"
    else:
        lack = f"no {' or '.join(refs)}"
    return UsageError(
        f"can't find pull request {number} in {history.shown_place}: it has {lack}, and no "
        f'commit\'s subject ends in "(#{number})". Name the fix with --commit.'
    )
