"""Make a commit of a row's two patches, and plan its task like that of any other commit."""

import os
import re
from dataclasses import replace
from pathlib import Path

from swe_tasks import cache
from swe_tasks.authoring.commits.plan import Choices, TaskPlan, plan_task
from swe_tasks.authoring.git.change import Change, UnusableCommitError
from swe_tasks.authoring.git.history import History
from swe_tasks.authoring.git.repository import git_stderr, open_repo
from swe_tasks.authoring.git.split import given_split
from swe_tasks.task.git import GitCommandError, Repo
from swe_tasks.text import first_few, one_line

from .read import Row

_PR_IN_ID = re.compile(r"-(\d{1,7})$")  # a longer number is part of a hash
_TITLE_CHARACTERS = 200
_PATHS_SHOWN = 3
# With these, the same row always gives the same commit.
_SIGNATURE = {"NAME": "swe-tasks", "EMAIL": "swe-tasks@localhost", "DATE": "2000-01-01T00:00:00Z"}


def plan_row(history: History, git_dir: Path, row: Row, choices: Choices) -> TaskPlan:
    """The plan of a row's task. The commit is written into `git_dir`, a scratch repository.

    Raises `UnusableCommitError` if the patches don't fit the base commit, or each other.
    """
    with open_repo(git_dir) as repo:
        base = repo.commit(row.base_commit)
        head, tests = _commit_patches(repo, base.hexsha, row)
        base_day = base.committed_datetime.date()
        pr = _PR_IN_ID.search(row.instance_id)
        change = Change(
            git_dir=git_dir,
            base=base.hexsha,
            head=head,
            # A pull request may be opened long before the commit on which it is merged.
            day=max(base_day, row.created_at or base_day),
            title=_title(row),
            body="",
            pr=int(pr[1]) if pr else None,
            label=row.instance_id,
        )
        files = given_split(repo, change, tests)
    plan = plan_task(history, change, choices, files)
    return replace(
        plan,
        id=row.instance_id,
        repo=choices.name or row.repo or plan.repo,
        created_at=row.created_at or plan.created_at,
        version=row.version or plan.version,
    )


def _commit_patches(repo: Repo, base: str, row: Row) -> tuple[str, set[str]]:
    """A commit of both patches on `base`, and the paths that the test patch changes."""
    with cache.scratch() as folder:
        repo.git.update_environment(GIT_INDEX_FILE=str(folder / "index"))
        repo.git.read_tree(base)
        with_tests = _apply(repo, folder / "test_patch", row.test_patch)
        with_both = _apply(repo, folder / "patch", row.patch)
    tests = _changed_paths(repo, base, with_tests)
    shared = sorted(tests & _changed_paths(repo, with_tests, with_both))
    if shared:
        raise UnusableCommitError(
            "bad-task",
            f"`patch` and `test_patch` both change {first_few(shared, _PATHS_SHOWN)}. "
            "Give each file to one of them.",
        )
    for role in ("AUTHOR", "COMMITTER"):
        variables = {f"GIT_{role}_{name}": value for name, value in _SIGNATURE.items()}
        repo.git.update_environment(**variables)
    head: str = repo.git.commit_tree("--no-gpg-sign", "-p", base, "-m", row.instance_id, with_both)
    return head, tests


def _apply(repo: Repo, file: Path, patch: str) -> str:
    """Apply a patch to the index, and return the new tree. `file` is named for its column."""
    if not patch.endswith("\n"):
        patch += "\n"
    try:
        file.write_bytes(patch.encode(errors="surrogateescape"))
        repo.git.apply("--cached", "--whitespace=nowarn", "--no-ignore-whitespace", str(file))
    except UnicodeEncodeError:
        cause = "it holds a lone surrogate"
    except GitCommandError as error:
        cause = git_stderr(error).replace("error: ", "").replace(f"{file.parent}/", "")
    else:
        return str(repo.git.write_tree())
    raise UnusableCommitError(
        "patch-does-not-apply",
        f"`{file.name}` does not apply to the base commit ({cause}). Regenerate it with git diff.",
    )


def _changed_paths(repo: Repo, before: str, after: str) -> set[str]:
    listing = repo.git.diff_tree(
        "-r", "-z", "--name-only", "--no-renames", before, after, stdout_as_string=False
    )
    return {os.fsdecode(name) for name in listing.split(b"\0") if name}


def _title(row: Row) -> str:
    """The first line of the problem statement, which is its issue's title."""
    lines = (row.problem_statement or "").strip().splitlines() or [""]
    title = one_line(lines[0].removeprefix("# ").strip())
    return title[:_TITLE_CHARACTERS] or row.instance_id
