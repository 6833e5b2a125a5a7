"""Run a file as `python FILE` or `python -m MODULE` would."""

import ast
import functools
import importlib.util
import inspect
import sys
import types
from pathlib import Path
from typing import Callable, Dict, Set

from ..portable.layout import RUNS_UNITTEST

_DEFER = "__defer_tests__"  # the name under which the script's `__main__` blocks call us


class Script:
    """A file that runs as `__main__`.

    Its `if __name__ == "__main__"` block may call test functions itself, and would stop at the
    first that fails. So there such a call only returns True, and pytest runs the functions later.
    """

    def __init__(self, file: Path, module_name: str, *, has_tests: bool) -> None:
        """`module_name` is what was given to -m, if anything."""
        self.file = file
        self.has_tests = has_tests  # if not, it is a runner for those of other files
        self.module = types.ModuleType("__main__")
        self._module_name = module_name
        self._deferred: Dict[str, Callable[..., object]] = {}
        self._called: Set[str] = set()

    def run(self) -> None:
        """Run the file. Whatever it raises is raised."""
        namespace = vars(self.module)
        namespace.update({"__file__": str(self.file), _DEFER: self._defer_tests})
        package = self._module_name.rpartition(".")[0]
        if package:
            importlib.import_module(package)
        if self._module_name:
            spec = importlib.util.spec_from_file_location(self._module_name, self.file)
            namespace.update(__package__=package, __spec__=spec)
        sys.modules["__main__"] = self.module
        exec(compile(self._syntax_tree(), str(self.file), "exec", dont_inherit=True), namespace)

    def restore_tests(self) -> None:
        """Put the test functions back, as a runner is about to start."""
        for name, test in self._deferred.items():
            setattr(self.module, name, _failing_on_false(test) if name in self._called else test)
        self._deferred.clear()

    def _syntax_tree(self) -> ast.Module:
        """The file's code, with a call of `_defer_tests` at the top of each `__main__` block."""
        source = self.file.read_bytes()
        tree = ast.parse(source, str(self.file))
        if RUNS_UNITTEST.search(source) or not self.has_tests:
            return tree  # no runner would make up for a call that was left out
        for statement in tree.body:
            if isinstance(statement, ast.If) and "'__main__'" in ast.dump(statement.test):
                call = ast.Expr(ast.Call(ast.Name(_DEFER, ast.Load()), [], []))
                statement.body.insert(0, ast.copy_location(call, statement))
        return ast.fix_missing_locations(tree)

    def _defer_tests(self) -> None:
        for name, value in list(vars(self.module).items()):
            is_test = name.startswith("test") and isinstance(value, types.FunctionType)
            if is_test and name not in self._deferred:
                self._deferred[name] = value
                setattr(self.module, name, self._placeholder(name, value))

    def _placeholder(self, name: str, test: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(test)
        def placeholder(*arguments: object, **keywords: object) -> object:
            if name not in self._deferred:  # a suite has kept it, and a runner now calls it
                return test(*arguments, **keywords)
            self._called.add(name)
            return True

        return placeholder


def _failing_on_false(test: Callable[..., object]) -> Callable[..., object]:
    """`test`, changed to fail if it returns False.

    A block that calls a test can tell its failure by the result, which pytest would ignore.
    """
    if inspect.iscoroutinefunction(test):
        return test

    @functools.wraps(test)
    def checked(*arguments: object, **fixtures: object) -> None:
        result = test(*arguments, **fixtures)
        if type(result).__name__ in ("bool", "bool_") and not result:  # numpy's too
            raise AssertionError(f"{test.__name__} returned False.")

    return checked
