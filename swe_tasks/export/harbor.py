"""A folder for each task, as Harbor reads it."""

from collections.abc import Sequence
from pathlib import Path

import tomlkit

from ..harness.job import EXECUTABLE, File
from ..harness.limits import BUILD_SECONDS, COMPILE_SECONDS
from ..harness.standalone import TESTBED
from ..task.folder import MANIFEST
from .folders import check_exported, check_vacant, with_record, write_folder
from .handout import Handout
from .images import task_tag
from .scripts import render

_AGENT_SECONDS = 3600.0


def check(out: Path) -> None:
    """An earlier export may be replaced, but nothing else is touched."""
    if not out.is_dir():
        check_vacant(out)
    for folder in _entries(out):
        check_exported(folder, [folder, *folder.rglob("*")])


def write(handouts: Sequence[Handout], out: Path) -> None:
    files = {f"{h.id}/{p}": file for h in handouts for p, file in with_record(_files(h)).items()}
    write_folder(out, files, replacing=[folder.name for folder in _entries(out)])


def _entries(out: Path) -> list[Path]:
    """Hidden ones, such as `.git`, stay where they are."""
    return sorted(out.glob("[!.]*"))


def _files(handout: Handout) -> dict[str, File]:
    return {
        "instruction.md": File.of(handout.instruction),
        MANIFEST: File.of(tomlkit.dumps(_configuration(handout))),
        "environment/Dockerfile": File.of(render("Dockerfile", tag=task_tag(handout))),
        "solution/code.patch": File.of(handout.patch),
        "solution/solve.sh": File.of(render("solve.sh"), EXECUTABLE),
        "tests/evaluate.py": File.of(handout.evaluation),
        "tests/test.sh": File.of(render("test.sh"), EXECUTABLE),
    }


def _configuration(handout: Handout) -> dict[str, object]:
    manifest, conclusion = handout.manifest, handout.conclusion
    building = {"command": BUILD_SECONDS, "graft": 2 * COMPILE_SECONDS}.get(conclusion.build, 0)
    # Long enough for every test to hang, so that a hang scores 0 and is not an error.
    testing = (len(conclusion.required) + 2) * manifest.tests.timeout
    return {
        "schema_version": "1.4",
        "metadata": {
            "repo": manifest.repo,
            "title": manifest.title,
            "build": conclusion.build,
            "fidelity": conclusion.fidelity,
        },
        "agent": {"timeout_sec": _AGENT_SECONDS, "user": "agent"},
        "verifier": {"timeout_sec": 60.0 + building + testing, "user": "root"},
        "environment": {
            "docker_image": task_tag(handout),
            "workdir": TESTBED,
            **({"gpus": 1} if manifest.device == "cuda" else {}),
        },
    }
