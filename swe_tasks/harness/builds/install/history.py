"""Make the git history from which a project takes its version."""

from __future__ import annotations

import subprocess
from pathlib import Path

from ...contract.job import Job
from ...contract.removal import remove_tree
from ...contract.report import JobFailedError

_COMMIT = "commit refs/heads/main\ncommitter swe-tasks <> 1600000000 +0000\ndata 0\n"
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "swe-tasks"), ("EMAIL", ""), ("DATE", "1600000000 +0000"))
}


def make_history(folder: Path, job: Job, environment: dict[str, str]) -> None:
    """Commit what `folder` holds, with the job's tag and as many commits after that."""

    def git(*arguments: str, stdin: str = "") -> None:
        done = subprocess.run(
            ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *arguments],
            cwd=folder,
            env={**environment, **_IDENTITY},
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            message = f"git could not make a history for the build: {done.stderr.strip()}"
            raise JobFailedError("build-failed", message)

    git("init", "--template=", "--initial-branch=main")
    git("-c", "core.looseCompression=0", "add", "--all", "--force")
    git("commit", "--message=Snapshot", "--allow-empty")
    if job.tag:
        git("tag", "--annotate", "--message=Release", "--", job.tag)
    if job.commits_since_tag:
        later = f"{_COMMIT}from refs/heads/main^0\n" + _COMMIT * (job.commits_since_tag - 1)
        git("-c", "fastimport.unpackLimit=0", "fast-import", stdin=later)


def empty_history(scratch: Path, job: Job, environment: dict[str, str]) -> dict[str, bytes]:
    """The `.git` of such a history without any file, for a project that asks git as it runs."""
    remove_tree(scratch)
    scratch.mkdir()
    make_history(scratch, job, environment)
    files = [file for file in scratch.rglob("*") if file.is_file()]
    return {file.relative_to(scratch).as_posix(): file.read_bytes() for file in files}
