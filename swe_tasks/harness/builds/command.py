"""The `command` build: run the task's own command in the tree, and test what it leaves."""

from __future__ import annotations

from ..contract.report import JobFailedError
from ..policy.protected_files import is_test_hook_file
from ..system.processes import describe_exit
from ..workspace.folders import TREE
from ..workspace.tree_sync import TreeSpec, put_entry
from .protocol import Build, BuildContext

_IN_TREE = f"{TREE}/"
_BINARY_STARTS = (b"\x7fELF", b"!<arch>\n")  # a program, object or library; a static library


def create(context: BuildContext) -> Build:
    return CommandBuild(context)


class CommandBuild(Build):
    """Runs the command once, and keeps its products so that each repeat gets a copy."""

    writes_in_tree = True

    def __init__(self, context: BuildContext) -> None:
        self._context = context
        self._sources = context.sources
        self._job = context.sources.job

    def prepare(self, spec: TreeSpec) -> TreeSpec:
        workspace = self._context.workspace
        self._context.store.progress("building")
        workspace.reset(spec)
        self._run_command()
        return self._with_tests_restored(spec, workspace.capture(spec))

    def not_built(self) -> list[str]:
        return []

    def _run_command(self) -> None:
        workspace = self._context.workspace
        output = self._context.output
        command = self._job.build_command
        environment = workspace.environment(self._sources, repeat=0)
        shell = output.start(["bash", "-c", command], workspace.tree, environment)
        finished = output.wait_for(shell, self._context.clock.left(self._job.traits.budget_seconds))
        self._context.end_strays()
        ending = output.close_section(command)
        if not finished or shell.returncode:
            how = describe_exit(shell.returncode) if finished else "ran out of time"
            message = f"`{command}` {how} in the {self._job.phase} phase:\n{ending}"
            raise JobFailedError("build-failed", message)

    def _with_tests_restored(self, before: TreeSpec, built: TreeSpec) -> TreeSpec:
        """`built`, with the protected files as they were `before` the command.

        A patch can change the build's own rules, so the build has no say over the tests either.
        It may add files among them, such as a compiled helper, and renew one that the snapshot has.
        """
        source_folders = {path.rpartition("/")[0] for path in before}
        restored = dict(built)
        for path in built:
            if path.startswith(_IN_TREE) and is_test_hook_file(path, source_folders):
                del restored[path]
        for path, entry in before.items():
            if not path.startswith(_IN_TREE) or restored.get(path) == entry:
                continue
            repository_path = path.removeprefix(_IN_TREE)
            is_renewed = path in restored and self._is_old_output(repository_path)
            if self._sources.is_protected(repository_path) and not is_renewed:
                put_entry(restored, path, entry)
        return restored

    def _is_old_output(self, path: str) -> bool:
        """Whether the task has a compiled file at `path`."""
        file = self._job.test_patch_files.get(path) or self._sources.snapshot(path)
        return file is not None and file.data.startswith(_BINARY_STARTS)
