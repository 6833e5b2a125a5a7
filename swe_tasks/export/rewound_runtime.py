"""Give an agent a runtime whose wheel is rewound, and that does not say where."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from swe_tasks import cache
from swe_tasks.errors import MachineError, TaskError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.harness.contract.job import Job
from swe_tasks.harness.contract.report import JobReport
from swe_tasks.pipeline.execution.prepared_task import NO_PATCH
from swe_tasks.pipeline.execution.second_try import StartedJob
from swe_tasks.runners.local.virtualenv import VirtualEnv
from swe_tasks.runners.sandbox import last_line

from .exported_task import ExportedTask
from .scripts import program


class Rewinding(NamedTuple):
    """What rewinds an installed wheel."""

    program: str  # for that runtime's Python, with the library as its argument
    library: Path | None  # of the rewound units


def prepare_rewinding(exported: ExportedTask) -> Rewinding:
    """Compile the rewound units, and prove on them that no F2P test passes without a patch."""
    prepared = exported.prepared
    prepared.progress("rewinding the wheel")
    job = exported.evaluated.job("fixed", NO_PATCH, [1])
    if _report(exported, replace(job, repeats=[])).may_widen:
        # With the solution, the tests get further, and may enter more users of a rewound header.
        solved = exported.evaluated.job("fixed", prepared.apply(prepared.task.solution), [1])
        job = replace(job, entered=_report(exported, solved).entered)
    report = _report(exported, replace(job, packs_rewound=True))
    for test in exported.summary.fail_to_pass:
        if report.runs[0].outcome(test) == "passed":
            raise TaskError(
                f"{exported.id}: {test} passes on the rewound wheel without a patch",
                "Run `swe-tasks verify --record`.",
            )
    bundle = exported.public_bundle
    bundle = replace(bundle, job=replace(bundle.job, rewound=prepared.rewound))
    library = None
    if report.rewound_library:
        library = prepared.environment.objects / report.rewound_library
    return Rewinding(program("rewind_runtime", bundle), library)


def local_rewound_python(exported: ExportedTask) -> Path:
    """The Python of a rewound twin of the task's local environment, which must be installed.

    The twin shares every unchanged file with that environment.
    """
    prepared = exported.prepared
    original = VirtualEnv(prepared.environment)
    key = content_hash("", original.install_stamp(), prepared.task.digest, cache.source_hash())
    twin = cache.path("environments", key)
    with cache.lock(key):
        if not twin.exists():
            rewinding = prepare_rewinding(exported)
            with cache.creating(twin) as new:
                shutil.copytree(original.folder, new, symlinks=True, copy_function=os.link)
                _run(new / "bin/python", rewinding)
    return twin / "bin/python"


def _report(exported: ExportedTask, job: Job) -> JobReport:
    report = StartedJob(exported.prepared, job).report()
    if report.failure:
        raise MachineError(f"the wheel of {exported.id} could not be rewound: {report.failure[1]}")
    return report


def _run(python: Path, rewinding: Rewinding) -> None:
    command = [str(python), "-IB", "-", str(rewinding.library or "")]
    done = subprocess.run(
        command, input=rewinding.program, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise MachineError(
            f"could not rewind the wheel: {last_line(done.stderr)}", "Check the free disk space."
        )
