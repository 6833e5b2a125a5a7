"""Warm Python processes, kept from job to job so that a heavy import is paid for once."""

from __future__ import annotations

import re
import time
from pathlib import Path

from .commands import Command
from .job import Recipe
from .output import Output
from .processes import end_children
from .stack import Stack
from .store import content_name
from .workspace import Workspace

_KEPT = 4
_PER_CALL = frozenset({"PYTHONPATH", "PWD", "OLDPWD", "SHLVL", "_"})
_PREPARES_IMPORT = re.compile(rb"\b(environ|putenv|sys\.modules)\b")


class Interpreters:
    def __init__(self, workspace: Workspace, output: Output) -> None:
        self._workspace = workspace
        self._output = output
        self._stacks: dict[str, Stack] = {}
        self._unimportable = ""

    def cold(self, command: Command) -> Stack:
        """An interpreter that has imported pytest, and nothing of the project."""
        return self._stack(command, {})

    def preloaded(
        self, command: Command, recipe: Recipe, build: str, *, grafted: bool, timeout: float
    ) -> Stack:
        """An interpreter that has imported the recipe's package as `build` has it."""
        if self._unimportable == build:
            return self.cold(command)
        # A graft has to be loaded before the wheel's library, so that can't be warm.
        has_library = recipe.warm_library and not grafted
        library = str(self._workspace.site / recipe.warm_library) if has_library else ""
        stack = self._stack(command, {"modules": recipe.warm_modules, "library": library})
        if stack.preloaded != build:
            stack.unwind(1)
            stack.push("preload", module=recipe.preload)
            if stack.next_event(time.monotonic() + max(timeout, 120))["event"] != "ready":
                # Each file will now meet the failure by itself, as under plain pytest.
                stack.unwind(1)
                self._unimportable = build
                return self.cold(command)
            stack.preloaded = build
        self._output.close_section()
        return stack

    def end_strays(self) -> None:
        end_children(spare=[pid for stack in self._stacks.values() for pid in stack.pids[:1]])

    def _stack(self, command: Command, warm: dict[str, object]) -> Stack:
        env = {name: value for name, value in command.env.items() if name not in _PER_CALL}
        key = content_name("", env, command.flags, warm)
        stack = self._stacks.pop(key, None)
        if stack and not stack.is_alive():
            stack.close()
            stack = None
        if not stack:
            stack = Stack([str(self._workspace.python), *command.flags], env, self._output)
            if warm:
                stack.send("warm", **warm)
        self._stacks[key] = stack
        if len(self._stacks) > _KEPT:
            self._stacks.pop(next(iter(self._stacks))).close()
        return stack


def may_preload(package: str, file: Path, tree: Path) -> bool:
    """Whether `file` imports `package` without first preparing the ground for it."""
    statement = re.compile(rb"^(import|from)\s+%s\b" % package.encode(), re.MULTILINE)
    folders = [folder for folder in reversed(file.parents) if folder.is_relative_to(tree)]
    for source in [*(folder / "conftest.py" for folder in folders), file]:
        text = source.read_bytes() if source.is_file() else b""
        found = statement.search(text)
        if _PREPARES_IMPORT.search(text[: found.start()] if found else text):
            return False
        if found:
            return True
    return False
