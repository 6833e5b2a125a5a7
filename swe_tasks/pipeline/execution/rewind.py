"""Put the solution's files in a wheel back to what they were before the solution."""

import re
from pathlib import Path
from zipfile import ZipFile

from swe_tasks.harness.contract.files import File, Files
from swe_tasks.harness.contract.job import ProjectConfig
from swe_tasks.harness.contract.paths import translate_path
from swe_tasks.harness.policy.merging import merge
from swe_tasks.task.snapshot import Snapshot


def rewound_files(
    solved: Files, snapshot: Snapshot, wheel: Path, project: ProjectConfig, *, grafts: bool
) -> Files:
    """What is to stand in the wheel for each file that the solution changes, as `solved` has it.

    A file is left out if the wheel has it that way already, or has no use for it. One that a graft
    takes in always counts, as nothing shows which source the wheel's libraries were built from.
    """
    rewound: Files = {}
    with ZipFile(wheel) as archive:
        members = set(archive.namelist())
        for path, after in solved.items():
            place = translate_path(path, project.layout)
            installed = File.of(archive.read(place)) if place in members else None
            file = _without_change(installed, snapshot.get(path), after)
            is_grafted = grafts and project.graft and project.graft.takes_in(path)
            belongs_in_wheel = installed or (place and not re.search(project.compiled, path))
            if is_grafted or (belongs_in_wheel and _content(file) != _content(installed)):
                rewound[path] = file
    return rewound


def _without_change(installed: File | None, before: File | None, after: File | None) -> File | None:
    """The wheel's file without the change from `before` to `after`, or on a conflict `before`.

    Its other changes stay if they can, as the rest of the wheel may need them.
    """
    if installed and before and after:
        return merge(installed, after, before) or before
    return before


def _content(file: File | None) -> str | None:
    return file.encoded if file else None
