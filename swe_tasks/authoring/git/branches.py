"""Find where a branch began. git does not record that, so it is worked out from the others."""

import re

from swe_tasks.task.git import Repo

from .change import Change
from .messages import describe_change
from .repository import default_branch_tip, find_commit

# What pull requests are made against. Any other branch may hold a part of the pull request itself.
_TARGET_BRANCH = re.compile(
    r"refs/(heads|remotes/[^/]+)/"
    r"(main|master|trunk|dev|develop|(releases?|stable|maint|maintenance)(\b.*)?|v?\d+(\.(\d+|x))+)"
)


def branch_change(repo: Repo, head: str | None, known_bases: list[str]) -> Change | None:
    """What `head` adds to `known_bases` and to its likely targets, or did add when it was merged.

    None if there is no `head`, or no base can be found for it.
    """
    if not head:
        return None
    tips = {commit for commit in known_bases if find_commit(repo, commit)}
    tips |= _target_tips(repo, head)
    tips.discard(head)
    if not tips:
        return None
    base = repo.git.merge_base(head, *sorted(tips), with_exceptions=False)
    if not base:
        return None
    own_commits = repo.git.rev_list("--no-merges", f"{base}..{head}").split()
    oldest = own_commits[-1] if own_commits else head
    return describe_change(repo, base, head, described_by=oldest)


def contains(repo: Repo, tip: str, commit: str) -> bool:
    """Whether `commit` is `tip` or one of its ancestors."""
    return bool(repo.git.merge_base(tip, commit, with_exceptions=False) == commit)


def count_commits(repo: Repo, change: Change) -> int:
    """The number of commits in a change, without merges."""
    return int(repo.git.rev_list("--count", "--no-merges", f"{change.base}..{change.head}"))


def _target_tips(repo: Repo, head: str) -> set[str]:
    """The tips of the branches that `head` may be meant for, each before it merged `head`."""
    default_tip = default_branch_tip(repo) or head
    if _tip_before_merge(repo, default_tip, head) == head:
        # After a fast-forward, nothing shows where it began, and an older branch would mislead.
        return set()
    branches = [name for name in _branch_names(repo) if _TARGET_BRANCH.fullmatch(name)]
    branches += _branch_names(repo, "--contains", head)
    tips = set(repo.git.rev_parse(default_tip, *branches).split())
    return {_tip_before_merge(repo, tip, head) for tip in tips}


def _branch_names(repo: Repo, *conditions: str) -> list[str]:
    """The full names of the local and remote branches that meet `git for-each-ref`'s conditions."""
    listing = repo.git.for_each_ref(
        *conditions, "--format=%(refname)", "refs/heads", "refs/remotes"
    )
    return [name for name in listing.split("\n") if name]


def _tip_before_merge(repo: Repo, tip: str, head: str) -> str:
    """`tip`'s branch before it merged `head`. After a fast-forward, that is `head` itself."""
    descendants = set(repo.git.rev_list("--ancestry-path", f"{head}..{tip}").split())
    if not descendants:
        return tip
    first_parents: list[str] = repo.git.rev_list("--first-parent", tip).split()
    for commit in first_parents:
        if commit not in descendants:
            return commit
    return head
