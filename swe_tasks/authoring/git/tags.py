"""Read a project's version from its tags."""

import re
from typing import NamedTuple

from swe_tasks.task.git import Repo

_MAJOR_AND_MINOR = re.compile(r"(\d+)[._](\d+)")
_VERSION_TAGS = "*[0-9][._][0-9]*"


class LastTag(NamedTuple):
    """The nearest tag up to a commit that holds a version, and how many commits lie between."""

    name: str = ""  # empty if there is none
    distance: int = 0


def last_tag(repo: Repo, commit: str) -> LastTag:
    said = repo.git.describe(
        "--tags", "--long", f"--match={_VERSION_TAGS}", commit, with_exceptions=False
    )
    found = re.fullmatch(r"(\w[\w./+-]*)-(\d{1,6})-g\w+", said)
    return LastTag(found[1], int(found[2])) if found else LastTag()


def version_at(repo: Repo, commit: str) -> str | None:
    """Such as "2.3", from the nearest tag up to `commit` that holds a version. None without one."""
    tag = last_tag(repo, commit).name
    # A folder may hold digits too, as in py3.8/v1.2.
    found = _MAJOR_AND_MINOR.search(tag.rpartition("/")[2])
    if not found:
        return None
    return f"{found[1]}.{found[2]}"
