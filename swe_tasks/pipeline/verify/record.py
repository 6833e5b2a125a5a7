"""`verify --record`: write a task's lock, its evidence and its README."""

import re

from swe_tasks.errors import TaskError
from swe_tasks.pipeline.execution.locks import new_lock
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.task.evidence import RecordedVerdict
from swe_tasks.task.folder import EVIDENCE, LOCK, README, Task
from swe_tasks.task.manifest import Manifest
from swe_tasks.text import templates
from swe_tasks.verdict.matrix import matrix
from swe_tasks.verdict.models import TaskResult, with_fields

_GENERATED_PART = re.compile(
    r"^<!-- swe-tasks: begin.*^<!-- swe-tasks: end -->\n?", re.DOTALL | re.MULTILINE
)
# An address that is fit for a README: neither a local path nor one with a password.
_PUBLIC_URL = re.compile(r"(https?|git)://[^@]*|git@.*")


def write_lock(task: Task, session: Session) -> None:
    """Write `base.lock`."""
    lock = new_lock(PreparedTask(task, session))
    task.write(LOCK, lock.model_dump_json(indent=1) + "\n")


def write_evidence(task: Task, result: TaskResult) -> None:
    """Write `verified.json` and the README, unless the task is too broken to describe."""
    try:
        digest = task.digest
        manifest = task.manifest
    except TaskError:
        return  # the result says what is wrong
    fields = result.model_dump(include=set(RecordedVerdict.model_fields))
    fields["seconds"] = round(sum(result.timings.values()), 1)
    evidence = RecordedVerdict(**fields, digest=digest)
    if not _is_recorded(task, evidence):
        task.write(EVIDENCE, evidence.model_dump_json(indent=1) + "\n")
    _write_readme(task, _generated_part(task, manifest, result))


def _is_recorded(task: Task, evidence: RecordedVerdict) -> bool:
    """Whether `verified.json` says the same but for the time, which is not worth a change."""
    try:
        old = task.evidence
    except TaskError:
        return False
    return old is not None and with_fields(old, seconds=evidence.seconds) == evidence


def _generated_part(task: Task, manifest: Manifest, result: TaskResult) -> str:
    """The part of the README that describes the task and its result."""
    try:
        files = {"Solution": task.solution.paths, "Test patch": task.test_patch.paths}
    except TaskError:
        files = {}
    files["In base/"] = list(task.base)
    url = manifest.snapshot.git or ""
    template = templates(__package__).get_template("README.md.j2")
    return template.render(
        manifest=manifest,
        result=result,
        matrix=matrix(result),
        files=files,
        url=url if _PUBLIC_URL.fullmatch(url) else "",
    )


def _write_readme(task: Task, generated: str) -> None:
    """Put the generated part into the README, and keep what its author has written around it."""
    existing = task.text(README) if task.has(README) else ""
    if _GENERATED_PART.search(existing):
        # A function, as `sub` would read the backslashes in a string as escapes.
        text = _GENERATED_PART.sub(lambda _: generated, existing)
    else:
        text = f"{existing.rstrip()}\n\n{generated}".lstrip()
    task.write(README, text)
