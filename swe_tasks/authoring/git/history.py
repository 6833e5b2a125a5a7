"""A repository's name, address and commits. A contributor's clone is only ever read."""

import contextlib
import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from swe_tasks import cache
from swe_tasks.errors import MachineError, UsageError
from swe_tasks.task.git import GitCommandError, Repo

from .addresses import public_url, without_credentials
from .change import Change, UnusableCommitError
from .external_files import ExternalFiles
from .messages import describe_change, list_commits_by_pr
from .places import place_of_clone
from .repository import (
    fetch,
    find_commit,
    git_stderr,
    init_scratch_repo,
    open_repo,
    update_cached_clone,
)

logger = logging.getLogger(__name__)


@contextlib.contextmanager
def open_history(place: str) -> Iterator["History"]:
    """Open a clone's folder or a git URL. A failure of git in the block becomes a `UsageError`."""
    folder = update_cached_clone(place) if _is_url(place) else Path(os.path.abspath(place))
    with contextlib.ExitStack() as stack:
        try:
            repo = stack.enter_context(open_repo(folder))
        except Exception as error:  # GitPython has several ways to say so
            raise UsageError(
                f"{place} is not a git repository. Give a clone's top folder, or a git URL."
            ) from error
        try:
            yield History(repo, stack, place)
        except GitCommandError as error:
            raise UsageError(
                f"git can't read {without_credentials(place)}: {git_stderr(error)}"
            ) from error


class History:
    """The commits of one repository. `open_history` makes it, and cleans up after it."""

    def __init__(self, repo: Repo, stack: contextlib.ExitStack, place: str) -> None:
        if repo.git.rev_parse("--show-object-format") == "sha256":
            raise UsageError(f"{place} has SHA-256 hashes. Only SHA-1 repositories can be read.")
        self.repo = repo
        self.shown_place = without_credentials(place)
        # Where to fetch what the clone lacks, if anywhere. It may hold credentials: never show it.
        self.remote = _remote_address(repo, place)
        self.url = public_url(self.remote)
        self.name = _repository_name(self.url, place)
        self.external_files = ExternalFiles(
            place_of_clone(repo, self.remote, is_from_url=_is_url(place))
        )
        self._stack = stack

    def resolve(self, revision: str) -> str:
        """The full hash of a commit that the user has named."""
        commit = find_commit(self.repo, revision)
        if commit:
            return commit
        if ".." in revision:
            raise UsageError(f"{revision} is a range. Name one commit, or squash them into one.")
        raise UsageError(
            f"{self.shown_place} has no commit {revision}. Check the spelling, or fetch it first."
        )

    def walk(self, revision: str, paths: list[str]) -> list[str]:
        """The commits up to `revision`, newest first: those that change `paths`, if any are given.

        A merged branch counts as one commit: its merge.
        """
        commits = self.repo.git.rev_list("--first-parent", self.resolve(revision), "--", *paths)
        return list(commits.split())

    def commit(self, revision: str, *, may_fetch: bool = True) -> Change:
        """The change that a commit makes to its first parent."""
        head = self.resolve(revision)
        parents = self.repo.commit(head).parents
        if not parents:
            raise UnusableCommitError(
                "no-parent", f"{head[:12]} is the first commit, so it fixes nothing."
            )
        base = parents[0].hexsha
        repo = self.repo
        if not find_commit(repo, base) and may_fetch and self.remote:
            repo = self.scratch_repo
            try:
                fetch(repo, self.remote, head, options=["--depth=2"])
            except MachineError as error:
                logger.debug("the parent of %s stays missing: %s", head[:12], error.cause)
        if not find_commit(repo, base):
            raise UnusableCommitError(
                "shallow",
                f"the clone is shallow, and lacks the parent of {head[:12]}. "
                "Run `git fetch --unshallow` in it.",
            )
        change = describe_change(repo, base, head, described_by=head)
        # Follow-ups and backports name the same number, and need ids of their own.
        if change.pr is not None and self.commits_by_pr.get(change.pr, [head])[0] != head:
            return replace(change, pr=None)
        return change

    def is_published(self, commit: str) -> bool:
        """Whether others can fetch `commit`, as far as the clone knows."""
        # A bare clone tracks no remote branches, and what a clone lacks came from its remote.
        if self.repo.bare or not find_commit(self.repo, commit):
            return True
        return bool(self.repo.git.branch("--remotes", "--contains", commit))

    @cached_property
    def commits_by_pr(self) -> dict[int, list[str]]:
        """Each pull request's merge commits, or else the commits that name it, oldest first."""
        return list_commits_by_pr(self.repo)

    @cached_property
    def scratch_repo(self) -> Repo:
        """A temporary repository with the clone's objects and tags, to fetch into in its place."""
        folder = self._stack.enter_context(cache.scratch())
        init_scratch_repo(folder, self.repo)
        repo = self._stack.enter_context(open_repo(folder))
        tags = self.repo.git.show_ref("--tags", with_exceptions=False, stdout_as_string=False)
        Path(repo.git_dir, "packed-refs").write_bytes(tags and tags + b"\n")
        return repo


def _is_url(place: str) -> bool:
    if os.path.exists(place):
        return False
    return public_url(place) is not None or place.startswith("file://")


def _remote_address(repo: Repo, place: str) -> str:
    """The address that the repository came from, or "" if it has no remote."""
    if not os.path.exists(place):
        return place
    names = repo.git.remote().split()
    if not names:
        return ""
    # In a fork, it is `upstream` that has the pull requests.
    names.sort(key=lambda name: (name != "upstream", name != "origin"))
    address: str = repo.git.remote("get-url", "--", names[0])
    if address.startswith("."):
        return os.path.join(os.path.abspath(place), address)
    return address


def _repository_name(url: str | None, place: str) -> str:
    """`owner/name` from the public address, or else `local/` and the folder's name."""
    path = (url or os.path.abspath(place)).removesuffix(".git").rstrip("/")
    owner, name = path.split("/")[-2:]
    if not url:
        owner = "local"
    return f"{owner}/{name}"
