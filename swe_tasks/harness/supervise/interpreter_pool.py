"""Warm Python processes, kept from job to job so that a heavy import is paid for once."""

from __future__ import annotations

import re
import time
from pathlib import Path

from ..contract.hashing import content_hash
from ..contract.job import ProjectConfig
from ..policy.invocations import TEST_FILE
from ..portable.children import end_children
from ..portable.events import Preload, Preloaded, Warm
from ..portable.invocation import Invocation
from ..system.clock import PatchClock
from ..system.network import SandboxNetwork
from ..system.output_log import OutputLog
from ..workspace.folders import VIEW
from ..workspace.preloading import Preloading
from ..workspace.workspace import Workspace
from .fork_client import ForkClient

_MAX_INTERPRETERS = 4
_MIN_PRELOAD_SECONDS = 120
# These differ from call to call, and an interpreter need not be started with them.
_PER_CALL_VARIABLES = frozenset({"PYTHONPATH", "PWD", "OLDPWD", "SHLVL", "_"})
_PREPARES_IMPORT = re.compile(rb"\b(environ|putenv|sys\.modules)\b")


class InterpreterPool:
    """Keeps an interpreter for each of the latest sets of variables, flags and warm imports."""

    def __init__(
        self, workspace: Workspace, output: OutputLog, network: SandboxNetwork, clock: PatchClock
    ) -> None:
        self._clock = clock
        self._network = network
        self._workspace = workspace
        self._output = output
        self._interpreters: dict[str, ForkClient] = {}  # the least recently used comes first
        self._unimportable = ""  # the key of the last build whose package could not be preloaded

    def bare(self, invocation: Invocation) -> ForkClient:
        """An interpreter that has not even imported pytest."""
        return self._get_or_start(invocation, Warm(imports_pytest=False))

    def cold(self, invocation: Invocation) -> ForkClient:
        """An interpreter that has imported the test runner, and nothing of the project."""
        return self._get_or_start(invocation, Warm(invocation.uses_pytest))

    def warm(
        self, invocation: Invocation, project: ProjectConfig, *, with_library: bool
    ) -> ForkClient:
        """An interpreter that has loaded all of the project's package that no patch can change."""
        site = self._workspace.site
        library = ""
        if project.warm_library and with_library:
            library = str(site / project.warm_library)
        request = Warm(
            invocation.uses_pytest,
            project.warm_modules,
            library,
            package=str(site / project.preload),
            package_in_view=str(self._workspace.root / VIEW / project.preload),
        )
        return self._get_or_start(invocation, request)

    def preloaded(
        self, invocation: Invocation, project: ProjectConfig, preloading: Preloading, timeout: float
    ) -> ForkClient:
        """An interpreter that has imported the project's package, or a cold one if that fails."""
        if self._unimportable == preloading.key:
            return self.cold(invocation)
        interpreter = self.warm(invocation, project, with_library=preloading.may_warm_library)
        if interpreter.preloaded != preloading.key:
            interpreter.unwind(1)
            interpreter.fork(Preload(project.preload))
            deadline = time.monotonic() + self._clock.left(max(timeout, _MIN_PRELOAD_SECONDS))
            if not isinstance(interpreter.next_event(deadline), Preloaded):
                # Each file will meet the failure by itself, as under plain pytest.
                interpreter.unwind(1)
                self._unimportable = preloading.key
                return self.cold(invocation)
            interpreter.preloaded = preloading.key
        self._output.close_section()
        return interpreter

    def end_strays(self) -> None:
        """Kill every child of this process but the pool's interpreters."""
        roots = [client.pids[0] for client in self._interpreters.values() if client.pids]
        end_children(spare=roots)

    def _get_or_start(self, invocation: Invocation, warm: Warm) -> ForkClient:
        env = {
            name: value for name, value in invocation.env.items() if name not in _PER_CALL_VARIABLES
        }
        key = content_hash("", env, invocation.flags, warm)
        interpreter = self._interpreters.pop(key, None)
        if interpreter and not interpreter.is_alive():
            interpreter.close()
            interpreter = None
        if not interpreter:
            python = [str(self._workspace.python), *invocation.flags]
            interpreter = ForkClient(python, env, self._output, self._network)
            interpreter.send(warm)
        self._interpreters[key] = interpreter
        if len(self._interpreters) > _MAX_INTERPRETERS:
            oldest = next(iter(self._interpreters))
            self._interpreters.pop(oldest).close()
        return interpreter


def may_preload(package: str, invocation: Invocation, tree: Path) -> bool:
    """Whether no test file of `invocation` can tell that `package` was imported ahead of it."""
    files: list[Path] = []
    for path in invocation.named_paths():
        if path.is_dir():
            files += [file for file in path.rglob("*.py") if TEST_FILE.fullmatch(file.name)]
        else:
            files.append(path)
    return bool(files) and all(_imports_plainly(package, file, tree) for file in files)


def _imports_plainly(package: str, file: Path, tree: Path) -> bool:
    """Whether `file` or a conftest imports `package`, with nothing set up for the import first."""
    statement = re.compile(rb"^(import|from)\s+%s\b" % package.encode(), re.MULTILINE)
    folders = [folder for folder in reversed(file.parents) if folder.is_relative_to(tree)]
    conftests = [folder / "conftest.py" for folder in folders]
    for source in [*conftests, file]:
        if not source.is_file():
            continue
        text = source.read_bytes()
        found = statement.search(text)
        if found:
            return not _PREPARES_IMPORT.search(text[: found.start()])
        if _PREPARES_IMPORT.search(text):
            return False
    return False
