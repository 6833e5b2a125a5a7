"""Open a repository, find a commit in it, and fetch into those that are our own."""

import contextlib
import logging
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.task.git import GitCommandError, Repo, init_bare

from .addresses import without_credentials

logger = logging.getLogger(__name__)

ALL_BRANCHES = "+refs/heads/*:refs/heads/*"
_ALL_TAGS = "+refs/tags/*:refs/tags/*"
UPSTREAM_HEAD = "refs/remotes/upstream/HEAD"
# Where the default branch may be, the likeliest first.
_DEFAULT_BRANCH_PREFIXES = ("refs/remotes/upstream/", "refs/remotes/origin/", "refs/heads/")
_DEFAULT_BRANCH_NAMES = ("HEAD", "develop", "main", "master")


class MissingRefError(MachineError):
    """The remote has answered a fetch, and lacks a ref that was asked for."""


def open_repo(folder: Path) -> Repo:
    """Open the repository in `folder`. It keeps pipes to git open, so each thread needs its own."""
    repo = Repo(folder, expand_vars=False)
    repo.git.update_environment(
        GIT_LITERAL_PATHSPECS="1",
        GIT_TERMINAL_PROMPT="0",
        GIT_ALLOW_PROTOCOL="https:http:ssh:git:file",
    )
    return repo


def find_commit(repo: Repo, revision: str) -> str | None:
    """The full hash of the commit that `revision` names, if the repository has one."""
    status, commit, _ = repo.git.rev_parse(
        "--verify",
        "--quiet",
        "--end-of-options",
        f"{revision}^{{commit}}",
        with_exceptions=False,
        with_extended_output=True,
    )
    if status != 0 or commit.startswith("^"):  # git accepts ^HEAD, which means "not HEAD"
        return None
    return str(commit)


def default_branch_tip(repo: Repo) -> str | None:
    """The newest commit of the branch that most pull requests are made against."""
    for prefix in _DEFAULT_BRANCH_PREFIXES:
        for name in _DEFAULT_BRANCH_NAMES:
            tip = find_commit(repo, prefix + name)
            if tip:
                return tip
    return find_commit(repo, "HEAD")


def fetch(repo: Repo, url: str, *refspecs: str, options: list[str]) -> None:
    """Fetch from `url` into `repo`, which must never be a contributor's clone."""
    shown_url = without_credentials(url)
    logger.info("fetching %s from %s", " ".join(refspecs), shown_url)
    try:
        repo.git.fetch("--no-tags", "--update-shallow", *options, "--", url, *refspecs)
    except GitCommandError as error:
        stderr = git_stderr(error)
        # git has no exit status of its own for this.
        error_class = MissingRefError if "find remote ref" in stderr else MachineError
        raise error_class(
            f"could not fetch from {shown_url}", f"Check the address and the network. {stderr}"
        ) from None


def update_cached_clone(url: str) -> Path:
    """Bring the cache's bare clone of `url` up to date, and return its folder."""
    folder = cache.path("origins", content_hash(".git", without_credentials(url)))
    with cache.lock(folder.name):
        if not folder.exists():
            with cache.creating(folder) as partial:
                init_bare(partial)
        with open_repo(folder) as repo:
            default_branch = "refs/remotes/origin/HEAD"
            refspecs = (ALL_BRANCHES, _ALL_TAGS, f"+HEAD:{default_branch}")
            fetch(repo, url, *refspecs, options=["--prune", "--update-head-ok"])
            repo.git.symbolic_ref("HEAD", default_branch)
    return folder


def init_scratch_repo(folder: Path, clone: Repo) -> None:
    """Make `folder` a bare repository that reads the objects of `clone`, and writes none there."""
    clone_folder = Path(clone.common_dir)
    init_bare(folder)
    (folder / "objects/info/alternates").write_bytes(bytes(clone_folder.absolute() / "objects"))
    if (clone_folder / "shallow").exists():
        shutil.copy(clone_folder / "shallow", folder)


@contextlib.contextmanager
def borrow_objects(*git_dirs: str | Path) -> Iterator[Repo]:
    """A temporary repository that reads the objects in `git_dirs`, and nothing else of theirs."""
    with cache.scratch() as folder:
        init_bare(folder)
        lines = [bytes(Path(git_dir, "objects").absolute()) + b"\n" for git_dir in git_dirs]
        (folder / "objects/info/alternates").write_bytes(b"".join(lines))
        with open_repo(folder) as repo:
            yield repo


def run_with_input(repo: Repo, stdin: bytes, command: str, *arguments: str) -> bytes:
    """The output of a git command that reads `stdin`."""
    with tempfile.TemporaryFile() as file:
        file.write(stdin)
        file.seek(0)
        return bytes(getattr(repo.git, command)(*arguments, istream=file, stdout_as_string=False))


def git_stderr(error: GitCommandError) -> str:
    """What git printed, on one line and without GitPython's label and quotes."""
    printed = str(error.stderr).strip().removeprefix("stderr: ").strip("'")
    return " ".join(printed.split())
