"""A repository's commits and pull requests. A contributor's clone is only ever read."""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from .. import cache
from ..errors import MachineError, UsageError
from ..harness.store import content_name
from ..task.repository import GitCommandError, Repo, forget_callers_repository
from ..text import count
from .change import Change, UnfitError
from .new_task import public_url
from .split import split

# How GitHub's merge commits and squash commits name their pull request.
_NAMES_PR = re.compile(r"^Merge pull request #(\d+)\b.*|\s*\(#(\d+)\)$")
_TRUNKS = [
    f"{remote}{name}"
    for remote in ("refs/remotes/upstream/", "refs/remotes/origin/", "refs/heads/")
    for name in ("HEAD", "develop", "main", "master")
]
# What pull requests are made against. Any other branch may hold a part of the pull request itself.
_TARGET = re.compile(
    r"refs/(heads|remotes/[^/]+)/"
    r"(main|master|trunk|dev|develop|(releases?|stable|maint|maintenance)(\b.*)?|v?\d+(\.(\d+|x))+)"
)


def open_repo(folder: Path) -> Repo:
    """A `Repo` keeps pipes to git open, so each thread needs its own."""
    repo = Repo(folder, expand_vars=False)
    # GitPython's own choice expands `$NAME` in the path, and misses some bare repositories.
    repo.git._working_dir = repo.git_dir
    repo.git.update_environment(
        GIT_LITERAL_PATHSPECS="1",
        GIT_TERMINAL_PROMPT="0",
        GIT_ALLOW_PROTOCOL="https:http:ssh:git:file",
    )
    return repo


@contextlib.contextmanager
def open_history(place: str) -> Iterator["History"]:
    """`place` is a clone's folder or a git URL."""
    forget_callers_repository()
    is_url = not os.path.exists(place) and (public_url(place) or place.startswith("file://"))
    folder = _mirror(place) if is_url else Path(os.path.abspath(place))
    with contextlib.ExitStack() as stack:
        try:
            repo = stack.enter_context(open_repo(folder))
        except Exception:  # GitPython has several ways to say so
            raise UsageError(
                f"{place} is not a git repository. Give a clone's top folder, or a git URL."
            ) from None
        try:
            yield History(repo, stack, place)
        except GitCommandError as error:
            raise UsageError(f"git can't read {_shown(place)}: {said(error)}") from None


class History:
    def __init__(self, repo: Repo, stack: contextlib.ExitStack, place: str) -> None:
        self.repo = repo
        self._stack = stack
        self._place = _shown(place)
        if repo.git.rev_parse("--show-object-format") == "sha256":
            raise UsageError(f"{place} has SHA-256 hashes. Only SHA-1 repositories can be read.")
        # In a fork, it is `upstream` that has the pull requests.
        names = repo.git.remote().split()
        names.sort(key=lambda name: (name != "upstream", name != "origin"))
        self._remote = repo.git.remote("get-url", "--", names[0]) if names else ""
        if not os.path.exists(place):
            self._remote = place
        elif self._remote.startswith("."):
            self._remote = os.path.join(os.path.abspath(place), self._remote)
        self.url = public_url(self._remote)
        path = (self.url or os.path.abspath(place)).removesuffix(".git").rstrip("/")
        owner, name = path.split("/")[-2:]
        self.name = f"{owner if self.url else 'local'}/{name}"

    def resolve(self, revision: str) -> str:
        if commit := _find(self.repo, revision):
            return commit
        if ".." in revision:
            raise UsageError(f"{revision} is a range. Name one commit, or squash them into one.")
        raise UsageError(
            f"{self._place} has no commit {revision}. Check the spelling, or fetch it first."
        )

    def walk(self, revision: str, paths: list[str]) -> list[str]:
        """Newest first. A merged branch counts as one commit: its merge."""
        commits = self.repo.git.rev_list("--first-parent", self.resolve(revision), "--", *paths)
        return list(commits.split())

    def commit(self, revision: str, *, may_fetch: bool = True) -> Change:
        """A commit against its first parent."""
        repo, head = self.repo, self.resolve(revision)
        parents = [parent.hexsha for parent in repo.commit(head).parents]
        if not parents:
            raise UnfitError("no-parent", f"{head[:12]} is the first commit, so it fixes nothing.")
        if not _find(repo, parents[0]) and may_fetch and self._remote:
            repo = self._borrower
            with contextlib.suppress(MachineError):
                _fetch(repo, self._remote, head, options=["--depth=2"])
        if not _find(repo, parents[0]):
            raise UnfitError(
                "shallow",
                f"the clone is shallow, and lacks the parent of {head[:12]}. "
                "Run `git fetch --unshallow` in it.",
            )
        change = _describe(repo, parents[0], head, head)
        # Follow-ups and backports name the same number, and need ids of their own.
        is_own = change.pr is not None and self._naming.get(change.pr, [head])[0] == head
        return change if is_own else replace(change, pr=None)

    def pull_request(self, number: int, say: Callable[[str], None]) -> Change:
        """Its head against the nearest merge base, or else the commit that merged it."""
        ref = f"refs/pull/{number}/head"
        head = _find(self.repo, ref)
        landed = self._landed(number, has_head=bool(head))
        # A commit of the pull request itself may name it too.
        is_merged = landed and head and not _holds(self.repo, head, landed.head)
        tips = [landed.base] if landed and is_merged else []
        change = _branch(self.repo, head, tips)
        # Where the clone's branches are behind, what they lack looks like the pull request's own.
        is_unsure = (not is_merged and _length(self.repo, change) > 1) if change else not landed
        if is_unsure and self._remote:
            try:
                change = self._remote_branch(ref, change) or change
            except MachineError as error:
                if change:
                    say(f"The base may be too old, as only the clone's branches are known: {error}")
                elif "find remote ref" not in str(error):
                    raise
        if landed and change:
            change = replace(change, title=landed.title, body=landed.body, day=landed.day)
        if not (change := change or landed):
            has_ref = head or (self._remote and _find(self._borrower, ref))
            failure = "no commit of its own" if has_ref else f"no {ref}"
            raise UsageError(
                f"can't find pull request {number} in {self._place}: it has {failure}, and no "
                f'commit\'s subject ends in "(#{number})". Name the fix with --commit.'
            )
        with open_repo(change.git_dir) as repo:
            taken, base = count(_length(repo, change), "commit"), repo.commit(change.base).summary
        say(f"Pull request {number}: took {taken} after the base {change.base[:12]} ({base!s}).")
        return replace(change, pr=number)

    def _landed(self, number: int, *, has_head: bool) -> Change | None:
        """The commit that names the pull request. Of several, the only one that makes a task."""
        named = self._naming.get(number, [])
        fitting = named if len(named) < 2 else list(filter(self._fits, named))
        if len(fitting) == 1:
            return self.commit(fitting[0])
        if named and not has_head:
            listed = ", ".join(f'{c[:12]} "{self.repo.commit(c).summary!s}"' for c in named)
            raise UsageError(f"several commits name #{number}: {listed}. Choose one with --commit.")
        return None

    def _fits(self, commit: str) -> bool:
        try:
            change = self.commit(commit)
            with open_repo(change.git_dir) as repo:
                split(repo, change)
        except UnfitError as error:
            return error.code == "shallow"  # it may
        return True

    def _remote_branch(self, ref: str, known: Change | None) -> Change | None:
        """The pull request against the remote's branches. `known` is what the clone makes of it."""
        repo = self._borrower
        refs = ["+refs/heads/*:refs/heads/*", f"HEAD:{_TRUNKS[0]}", *[f"{ref}:{ref}"] * (not known)]
        is_cut = not known and (Path(repo.git_dir) / "shallow").exists()
        _fetch(repo, self._remote, *refs, options=["--update-head-ok", *["--unshallow"] * is_cut])
        if known:
            return _branch(repo, known.head, [known.base])
        return _branch(repo, _find(repo, ref), [])

    def is_published(self, commit: str) -> bool:
        """As far as the clone knows."""
        is_clone = not self.repo.bare and _find(self.repo, commit)
        return not is_clone or bool(self.repo.git.branch("--remotes", "--contains", commit))

    @cached_property
    def _naming(self) -> dict[int, list[str]]:
        """Each pull request's merge commits, or else the commits that name it, oldest first."""
        listing = self.repo.git.rev_list("--format=%H %s", "--encoding=UTF-8", "--all", "--")
        merges: dict[int, list[str]] = {}
        others: dict[int, list[str]] = {}
        for commit, subject in re.findall(r"^([0-9a-f]{40}) (.*)", listing, re.MULTILINE):
            if number := _pr_of(subject):
                found = merges if subject.startswith("Merge pull request") else others
                found.setdefault(number, []).insert(0, commit)
        return others | merges

    @cached_property
    def _borrower(self) -> Repo:
        """A repository to fetch into. It reads the clone's objects, and writes none there."""
        folder, clone = self._stack.enter_context(cache.scratch()), Path(self.repo.common_dir)
        Repo.init(folder, bare=True).close()
        (folder / "objects/info/alternates").write_bytes(bytes(clone.absolute() / "objects"))
        if (clone / "shallow").exists():
            shutil.copy(clone / "shallow", folder)
        return self._stack.enter_context(open_repo(folder))


def said(error: GitCommandError) -> str:
    return " ".join(str(error.stderr).strip().removeprefix("stderr: ").strip("'").split())


def _shown(place: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", place)


def _mirror(url: str) -> Path:
    """The cache's copy of a repository, brought up to date."""
    folder = cache.path("origins", content_name(".git", _shown(url)))
    with cache.lock(folder.name):
        if not folder.exists():
            with cache.creating(folder) as partial:
                Repo.init(partial, bare=True).close()
        with open_repo(folder) as repo:
            refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            trunk = "refs/remotes/origin/HEAD"
            _fetch(repo, url, *refs, f"+HEAD:{trunk}", options=["--prune", "--update-head-ok"])
            repo.git.symbolic_ref("HEAD", trunk)
    return folder


def _fetch(repo: Repo, url: str, *refs: str, options: list[str]) -> None:
    try:
        repo.git.fetch("--no-tags", "--update-shallow", *options, "--", url, *refs)
    except GitCommandError as error:
        raise MachineError(
            f"could not fetch from {_shown(url)}. Check the address and the network. {said(error)}"
        ) from None


def _find(repo: Repo, revision: str) -> str | None:
    status, commit, _ = repo.git.rev_parse(
        *("--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"),
        with_exceptions=False,
        with_extended_output=True,
    )
    return None if status or commit.startswith("^") else str(commit)


def _holds(repo: Repo, tip: str, commit: str) -> bool:
    return bool(repo.git.merge_base(tip, commit, with_exceptions=False) == commit)


def _length(repo: Repo, change: Change) -> int:
    return int(repo.git.rev_list("--count", "--no-merges", f"{change.base}..{change.head}"))


def _before(repo: Repo, tip: str, head: str) -> str:
    """`tip`'s branch before it merged `head`. After a fast-forward, that is `head` itself."""
    later = set(repo.git.rev_list("--ancestry-path", f"{head}..{tip}").split())
    if not later:
        return tip
    line = repo.git.rev_list("--first-parent", tip).split()
    return next((commit for commit in line if commit not in later), head)


def _branch(repo: Repo, head: str | None, known: list[str]) -> Change | None:
    """What `head` adds to the `known` commits and the likely targets, or did add when merged."""
    if not head:
        return None
    git = repo.git
    trunk = next(filter(None, (_find(repo, name) for name in (*_TRUNKS, "HEAD"))), head)
    tips = {tip for tip in known if _find(repo, tip)}
    # After a fast-forward, nothing shows where it began, and an older branch would mislead.
    if _before(repo, trunk, head) != head:
        listing = ("--format=%(refname)", "refs/heads", "refs/remotes")
        names = [name for name in git.for_each_ref(*listing).split("\n") if _TARGET.fullmatch(name)]
        names += filter(None, git.for_each_ref("--contains", head, *listing).split("\n"))
        tips |= {_before(repo, tip, head) for tip in {*git.rev_parse(trunk, *names).split()}}
    tips.discard(head)
    base = git.merge_base(head, *sorted(tips), with_exceptions=False) if tips else ""
    if not base:
        return None
    first = git.rev_list("--no-merges", f"{base}..{head}").split()[-1:] or [head]
    return _describe(repo, base, head, first[0])


def _pr_of(subject: str) -> int | None:
    found = _NAMES_PR.search(subject.strip())
    return int(found[1] or found[2]) if found else None


def _describe(repo: Repo, base: str, head: str, telling: str) -> Change:
    """`telling` is the commit whose message describes the change."""
    commit = repo.commit(telling)
    message = str(commit.message).replace("\r\n", "\n").strip()
    subject, _, body = message.partition("\n")
    if len(commit.parents) > 1 and subject.startswith("Merge "):
        merged = _find(repo, commit.parents[1].hexsha)
        is_titled = body.strip() and _pr_of(subject)
        message = body if is_titled or not merged else str(repo.commit(merged).message)
    title, _, body = message.strip().partition("\n")
    return Change(
        git_dir=Path(repo.git_dir),
        base=base,
        head=head,
        day=repo.commit(head).committed_datetime.date(),
        title=_NAMES_PR.sub("", title.strip()) or f"Commit {head[:12]}",
        body=body.strip(),
        pr=_pr_of(subject),
    )
