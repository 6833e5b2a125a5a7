"""The workspace that a model gets: the snapshot in one commit, and a way to run edits to it."""

from pathlib import Path

from swe_tasks.runners.local import LocalRunner

from .exported_task import ExportedTask, Runtime
from .folders import write_folder
from .git_objects import git_folder
from .rewound_runtime import local_rewound_python

RUN_SCRIPT = ".git/run"


def write_checkout(exported: ExportedTask, folder: Path) -> None:
    """Write the snapshot to `folder` as a git repository, with `.git/run`.

    That script works in the task's image. With the local runner it works on this machine too.
    """
    prepared = exported.prepared
    runner = prepared.session.runner
    runtimes = []
    if isinstance(runner, LocalRunner):
        runner.prepare(prepared.environment, prepared.progress)
        python = runner.python(prepared.environment)
        if prepared.rewound:
            python = local_rewound_python(exported)
        runtimes.append(Runtime(str(python), str(exported.origin or "")))
    files = prepared.snapshot.files()
    write_folder(folder, {**files, **git_folder(files), RUN_SCRIPT: exported.run_script(runtimes)})
