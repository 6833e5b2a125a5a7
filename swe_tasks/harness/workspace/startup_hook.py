"""Runs as every Python of a workspace starts, so a test's subprocesses see its build too.

It makes the modules in the workspace's view come from there, whatever `sys.path` holds. A copy of
this file stands alone in the workspace's environment, where venv.py has put it.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder


class ViewFinder:
    """Finds top-level modules in `view`. Ahead of the first, it runs the script `before_import`."""

    def __init__(self, view: str, before_import: str) -> None:
        self._view = view
        self._before_import = before_import
        self._has_run_script = False

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> "ModuleSpec | None":
        is_submodule = bool(path)
        if is_submodule or not self._has(name):
            return None
        if not self._has_run_script and os.path.exists(self._before_import):
            self._has_run_script = True
            _run_script(self._before_import)
        return PathFinder.find_spec(name, [self._view])

    def _has(self, name: str) -> bool:
        return os.path.isdir(f"{self._view}/{name}") or os.path.isfile(f"{self._view}/{name}.py")


def _run_script(path: str) -> None:
    """Run a script in this process. `runpy` would import more, and swap `__main__` meanwhile."""
    with open(path, "rb") as script:
        code = compile(script.read(), path, "exec")
    exec(code, {"__name__": "__main__", "__file__": path})


def install(view: str, site_packages: str, before_import: str) -> None:
    """Set up this Python's imports. The paths are relative to the workspace's root."""
    import site

    root = os.path.dirname(sys.prefix)
    if os.listdir(f"{root}/{view}"):
        sys.dont_write_bytecode = True  # it would go through the view's links, into the runtime
    sys.path.append(f"{root}/{view}")  # pytest finds its plugins' modules by the path alone
    site.addsitedir(f"{root}/{site_packages}")
    sys.meta_path.insert(0, ViewFinder(f"{root}/{view}", f"{root}/{before_import}"))
