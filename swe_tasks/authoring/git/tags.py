"""Read a project's version from its tags."""

import re

from swe_tasks.task.git import Repo

_MAJOR_AND_MINOR = re.compile(r"(\d+)[._](\d+)")
_VERSION_TAGS = "*[0-9][._][0-9]*"


def version_at(repo: Repo, commit: str) -> str | None:
    """Such as "2.3", from the nearest tag up to `commit` that holds a version. None without one."""
    tag = repo.git.describe(
        "--tags", "--abbrev=0", f"--match={_VERSION_TAGS}", commit, with_exceptions=False
    )
    # A folder may hold digits too, as in py3.8/v1.2.
    found = _MAJOR_AND_MINOR.search(tag.rpartition("/")[2])
    if not found:
        return None
    return f"{found[1]}.{found[2]}"
