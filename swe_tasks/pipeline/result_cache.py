"""The cache of verdicts and grades. Its keys list what a result depends on.

If you add a setting or an option that can change a result, give it a field here. Left out are
the files, libraries and services of the machine that a local test may reach.
"""

import hashlib
import logging
import os
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from swe_tasks import cache, settings
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.harness.contract.job import PatchLimits
from swe_tasks.runners.machine import Machine, describe_machine, programs_hash
from swe_tasks.runners.runner import Runner
from swe_tasks.task.evidence import VerdictSummary
from swe_tasks.task.folder import RIGHT_FIXES, WRONG_FIXES
from swe_tasks.verdict.grades import Grade
from swe_tasks.verdict.models import TaskResult, with_fields

from .execution.prepared_task import PreparedTask

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result", TaskResult, Grade)


@dataclass(frozen=True)
class RunKey:
    """What every run of a task's tests depends on."""

    environment: str  # the runner, its Python or base image, and the wheels
    absent_device: str
    toolchain: str  # empty unless the build compiles
    machine: Machine | None  # None in Docker
    container_memory: int | None  # in bytes; None unless the runner is Docker
    base_image: str  # the setting; empty unless the runner is Docker
    source_hash: str  # of swe-tasks itself
    task_id: str
    task_digest: str
    empty_files: list[str]  # the digest can't tell these from absent ones


@dataclass(frozen=True)
class VerdictKey:
    """What a verdict depends on."""

    run: RunKey
    repeat: int
    controls: bool
    fixed_release: str  # with `controls`: a hash of its pins, which a lock may lack
    strength: bool
    other_fixes: dict[str, str]  # with `strength`: their hashes, as the task's digest lacks them


@dataclass(frozen=True)
class GradeKey:
    """What a grade depends on."""

    run: RunKey
    required: list[str]  # from verified.json, which the task's digest leaves out
    calls: int  # likewise
    recorded_isolation: str | None  # likewise
    patch_sha256: str
    limits: PatchLimits


Key = VerdictKey | GradeKey


def verdict_key(
    prepared: PreparedTask, *, repeat: int, controls: bool, strength: bool
) -> VerdictKey:
    """The key of a task's verdict under these options."""
    task = prepared.task
    other_fixes = {}
    if strength:
        for name in [*task.other_fixes(WRONG_FIXES), *task.other_fixes(RIGHT_FIXES)]:
            other_fixes[name] = hashlib.sha256(task.data(name)).hexdigest()
    fixed_release = ""
    if controls and prepared.manifest.fixed_requirements:
        pins = prepared.environments.pins(prepared.manifest.fixed_requirements)
        fixed_release = content_hash("", pins.model_dump())
    return VerdictKey(
        run=_run_key(prepared),
        repeat=repeat,
        controls=controls,
        fixed_release=fixed_release,
        strength=strength,
        other_fixes=other_fixes,
    )


def grade_key(
    prepared: PreparedTask, summary: VerdictSummary, patch: bytes, limits: PatchLimits
) -> GradeKey:
    """The key of a patch's grade against the task that `summary` describes."""
    return GradeKey(
        run=_run_key(prepared),
        required=summary.required,
        calls=summary.calls,
        recorded_isolation=summary.isolation,
        patch_sha256=hashlib.sha256(patch).hexdigest(),
        limits=limits,
    )


def read(key: Key, model: type[_Result]) -> _Result | None:
    """The result that is kept under the key, marked as cached, or None."""
    file = _result_file(key)
    result = cache.read(file, model)
    logger.debug("%s: %s stands for %s", key.run.task_id, file.name, key)
    if result is None:
        logger.info("%s: cache miss: %s", key.run.task_id, file)
        return None
    logger.info("%s: cache hit: %s", key.run.task_id, file)
    cache.note_use(file)
    return with_fields(result, cached=True)


def write(key: Key, result: TaskResult | Grade) -> None:
    """Keep a result under the key."""
    cache.write(_result_file(key), result.model_dump_json())


def logs_folder(key: Key) -> Path:
    """Where the logs of the key's result go."""
    return cache.path("logs", _hash(key))


def _run_key(prepared: PreparedTask) -> RunKey:
    runner = prepared.session.runner
    in_docker = runner.name == "docker"
    machine = None
    if not in_docker:
        machine = describe_machine(_programs(runner, os.environ.get("PATH", "")))
    return RunKey(
        environment=prepared.environment.key,
        absent_device=prepared.environments.absent_device,
        toolchain=runner.toolchain if prepared.manifest.traits.compiles else "",
        machine=machine,
        container_memory=settings.current().container_bytes if in_docker else None,
        base_image=settings.current().base_image if in_docker else "",
        source_hash=cache.source_hash(),
        task_id=prepared.task.id,
        task_digest=prepared.task.digest,
        empty_files=prepared.task.empty_files,
    )


@lru_cache(maxsize=1)
def _programs(runner: Runner, search_path: str) -> str:
    """`programs_hash`, once for each run, as each has a runner of its own."""
    return programs_hash(search_path)


def _result_file(key: Key) -> Path:
    return cache.path("results", f"{_hash(key)}.json")


def _hash(key: Key) -> str:
    return content_hash("", asdict(key))
