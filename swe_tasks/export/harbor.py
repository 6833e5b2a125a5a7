"""A folder for each task, as Harbor reads it."""

import json
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from swe_tasks.harness.contract.files import EXECUTABLE, File
from swe_tasks.harness.contract.limits import MAX_STRETCH
from swe_tasks.harness.contract.paths import TESTBED
from swe_tasks.task.folder import MANIFEST

from .exported_task import ExportedTask
from .folders import check_exported, check_vacant, staging, write_files, write_hash_list
from .images import task_tag
from .rendered_task import RenderedTask
from .scripts import render

_AGENT_SECONDS = 3600.0


def check(out: Path) -> None:
    """Raise unless `out` is vacant, or holds only what an earlier export wrote."""
    if not out.is_dir():
        check_vacant(out)
    for folder in _entries(out):
        check_exported(folder, [folder, *folder.rglob("*")])


def entry(exported: ExportedTask) -> str:
    """The files of the task's folder, as JSON."""
    return json.dumps(_files(exported))


def write(tasks: Sequence[RenderedTask], out: Path) -> None:
    """Replace the task folders in `out` with one for each of `tasks`."""
    with staging(out, replacing=[folder.name for folder in _entries(out)]) as new:
        for task in tasks:
            files = {name: File(*file) for name, file in json.loads(task.read_entry()).items()}
            write_files(new / task.id, files)
            write_hash_list(new / task.id, files)


def _entries(out: Path) -> list[Path]:
    """What an export replaces in `out`. Hidden entries, such as `.git`, stay where they are."""
    return sorted(out.glob("[!.]*"))


def _files(exported: ExportedTask) -> dict[str, File]:
    return {
        "instruction.md": File.of(exported.instruction),
        MANIFEST: File.of(tomlkit.dumps(_configuration(exported))),
        "environment/Dockerfile": File.of(render("Dockerfile", tag=task_tag(exported))),
        "solution/code.patch": File.of(exported.patch),
        "solution/solve.sh": File.of(render("solve.sh"), EXECUTABLE),
        "tests/evaluate.py": File.of(exported.evaluation),
        "tests/test.sh": File.of(render("test.sh"), EXECUTABLE),
    }


def _configuration(exported: ExportedTask) -> dict[str, object]:
    """Harbor's own task.toml."""
    manifest = exported.manifest
    building = manifest.traits.budget_seconds
    # Our own limit comes first, so that a hang scores 0 and is not an error. It can stretch on a
    # busy machine, and the tests may run again on a copy of the runtime.
    testing = 2 * MAX_STRETCH * (exported.limits.seconds or 0)
    environment: dict[str, object] = {"docker_image": task_tag(exported), "workdir": TESTBED}
    if manifest.device == "cuda":
        environment["gpus"] = 1
    return {
        "schema_version": "1.4",
        "metadata": {
            "repo": manifest.repo,
            "title": manifest.title,
            "created_at": exported.created_at,
            "version": exported.version,
            **exported.labels,
        },
        "agent": {"timeout_sec": _AGENT_SECONDS, "user": "agent"},
        "verifier": {"timeout_sec": 60.0 + building + testing, "user": "root"},
        "environment": environment,
    }
