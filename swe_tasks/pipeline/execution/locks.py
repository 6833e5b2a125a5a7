"""Make a task's `base.lock`, and check its snapshot against it."""

import hashlib

from swe_tasks.errors import TaskError
from swe_tasks.task.folder import LOCK
from swe_tasks.task.lock import Lock
from swe_tasks.task.manifest import Manifest
from swe_tasks.task.snapshot import Snapshot

from .prepared_task import PreparedTask


def check_lock(prepared: PreparedTask) -> None:
    """Raise `TaskError` unless the origin holds the very files that the task was recorded on."""
    lock = prepared.task.lock
    if not lock or lock.origin != _origin_name(prepared.manifest):
        return
    for path, sha256 in lock.files.items():
        if path not in prepared.task.base and _sha256(prepared.snapshot, path) != sha256:
            raise TaskError(
                f"{LOCK}: the snapshot's {path} is not the file that was recorded. "
                "If that is meant, run `swe-tasks verify --record`."
            )


def new_lock(prepared: PreparedTask) -> Lock:
    """A lock for the task as it stands. The pins that its lock has already are kept."""
    task = prepared.task
    manifest = prepared.manifest
    environments = prepared.environments
    resolutions = [environments.pins(manifest.requirements)]
    if manifest.snapshot.wheel and manifest.snapshot.wheel != manifest.wheel:
        resolutions.append(environments.release_pins(manifest.snapshot.wheel))
    if manifest.fixed_requirements:
        resolutions.append(environments.pins(manifest.fixed_requirements))
    files = {}
    for path in sorted({*task.test_patch.paths, *task.solution.paths}):
        sha256 = _sha256(prepared.snapshot, path)
        if sha256:
            files[path] = sha256
    return Lock(origin=_origin_name(manifest), files=files, resolutions=resolutions)


def _origin_name(manifest: Manifest) -> str:
    return manifest.snapshot.wheel or manifest.snapshot.commit or ""


def _sha256(snapshot: Snapshot, path: str) -> str | None:
    """The hash of a file of the snapshot, or None if it has no such file."""
    file = snapshot.get(path)
    return hashlib.sha256(file.data).hexdigest() if file else None
