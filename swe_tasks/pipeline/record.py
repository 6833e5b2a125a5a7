"""`verify --record`: write a task's lock, its evidence and its README."""

import re

from ..errors import TaskError
from ..task.evidence import Evidence
from ..task.folder import EVIDENCE, LOCK, README, Task
from ..text import templates
from ..verdict.matrix import matrix
from ..verdict.models import TaskResult
from .session import Session
from .setup import Setup

_OURS = re.compile(r"^<!-- swe-tasks: begin.*^<!-- swe-tasks: end -->\n?", re.DOTALL | re.MULTILINE)


def write_lock(task: Task, session: Session) -> None:
    task.write(LOCK, Setup(task, session).new_lock().model_dump_json(indent=1) + "\n")


def write_evidence(task: Task, result: TaskResult) -> None:
    try:
        digest, _ = task.digest, task.manifest
    except TaskError:
        return  # too broken to describe, as its result says
    facts = result.model_dump(include=set(Evidence.model_fields))
    evidence = Evidence(
        **facts | {"seconds": round(sum(result.timings.values()), 1)}, digest=digest
    )
    try:
        old = task.evidence
    except TaskError:
        old = None
    # A new time alone is not worth a change in version control.
    if not old or old.model_copy(update={"seconds": evidence.seconds}) != evidence:
        task.write(EVIDENCE, evidence.model_dump_json(indent=1) + "\n")
    task.write(README, _readme(task, result))


def _readme(task: Task, result: TaskResult) -> str:
    """Whatever an author has written around our part is kept."""
    try:
        files = {"Solution": task.solution.paths, "Test patch": task.test_patch.paths}
    except TaskError:
        files = {}
    url = task.manifest.snapshot.git or ""
    ours = (
        templates("swe_tasks.pipeline")
        .get_template("README.md.j2")
        .render(
            manifest=task.manifest,
            result=result,
            matrix=matrix(result),
            files=files | {"In base/": list(task.base)},
            # Neither a local path nor a password is recorded.
            url=url if re.fullmatch(r"(https?|git)://[^@]*|git@.*", url) else "",
        )
    )
    existing = task.text(README) if task.has(README) else ""
    if _OURS.search(existing):
        return _OURS.sub(lambda _: ours, existing)
    return f"{existing.rstrip()}\n\n{ours}".lstrip()
