"""Read a change's title, description and pull request from commit messages."""

import re
from pathlib import Path

from swe_tasks.task.git import Repo

from .change import Change
from .repository import default_branch_tip, find_commit

# How GitHub's merge commits and squash commits name their pull request.
_NAMES_PR = re.compile(r"^Merge pull request #(\d+)\b.*|\s*\(#(\d+)\)$")
_BRANCHES_AND_TAGS = ("--ignore-missing", "HEAD", "--branches", "--remotes", "--tags")


def describe_change(repo: Repo, base: str, head: str, described_by: str) -> Change:
    """The change from `base` to `head`, in the words of the commit `described_by`."""
    commit = repo.commit(described_by)
    message = str(commit.message).replace("\r\n", "\n").strip()
    subject, _, after_subject = message.partition("\n")
    pr = _pr_number(subject)
    if len(commit.parents) > 1 and subject.startswith("Merge "):
        # A merge's subject says nothing. GitHub puts the pull request's title below it.
        has_title = bool(pr and after_subject.strip())
        branch_tip = find_commit(repo, commit.parents[1].hexsha)  # a shallow clone may lack it
        if has_title or not branch_tip:
            message = after_subject
        else:
            message = str(repo.commit(branch_tip).message)
    title, _, body = message.strip().partition("\n")
    return Change(
        git_dir=Path(repo.git_dir),
        base=base,
        head=head,
        day=repo.commit(head).committed_datetime.date(),
        title=_NAMES_PR.sub("", title.strip()) or f"Commit {head[:12]}",
        body=body.strip(),
        pr=pr,
    )


def list_commits_by_pr(repo: Repo) -> dict[int, list[str]]:
    """Each pull request's merge commits, or else the commits that name it, oldest first.

    Rebasing copies a commit with its subject. So the default branch's merge outranks any other,
    and what only another pull request's ref holds comes last.
    """
    default_tip = default_branch_tip(repo)
    default_merges: dict[int, list[str]] = {}
    if default_tip:
        default_merges, _ = _commits_that_name_prs(repo, default_tip)
    merges, others = _commits_that_name_prs(repo, *_BRANCHES_AND_TAGS)
    stray_merges, stray_others = _commits_that_name_prs(repo, "--all", "--not", *_BRANCHES_AND_TAGS)
    return stray_others | stray_merges | others | merges | default_merges


def list_gitlab_merges(repo: Repo, number: int) -> list[str]:
    """The commits that have merged a merge request, which GitLab names in their last line."""
    pattern = f"^See merge request [^ ]*!{number}$"
    return list(
        repo.git.rev_list("--reverse", f"--grep={pattern}", *_BRANCHES_AND_TAGS, "--").split()
    )


def _commits_that_name_prs(
    repo: Repo, *revisions: str
) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    """The merges and the other commits among `revisions`, by pull request and oldest first."""
    listing = repo.git.rev_list("--format=%H %s", "--encoding=UTF-8", *revisions, "--")
    newest_first = re.findall(r"^([0-9a-f]{40}) (.*)", listing, re.MULTILINE)
    merges: dict[int, list[str]] = {}
    others: dict[int, list[str]] = {}
    for commit, subject in reversed(newest_first):
        number = _pr_number(subject)
        if not number:
            continue
        if subject.startswith("Merge pull request"):
            merges.setdefault(number, []).append(commit)
        else:
            others.setdefault(number, []).append(commit)
    return merges, others


def _pr_number(subject: str) -> int | None:
    found = _NAMES_PR.search(subject.strip())
    if not found:
        return None
    return int(found[1] or found[2])
