"""Runs as every Python of a workspace starts, so a test's subprocesses see its build too.

It makes the wheel's packages come from the workspace's view, whatever `sys.path` holds, and loads
the graft just ahead of them. A copy of this file stands alone in the workspace's environment.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

ROOT = os.path.dirname(sys.prefix)


class ViewFinder:
    graft_tried = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        view = f"{ROOT}/view"
        if path or not (os.path.isdir(f"{view}/{name}") or os.path.isfile(f"{view}/{name}.py")):
            return None
        if not self.graft_tried and os.path.exists(f"{ROOT}/graft/graft.so"):
            self.graft_tried = True
            load_graft(f"{ROOT}/graft")
        return PathFinder.find_spec(name, [view])


def load_graft(folder: str) -> None:
    import ctypes

    try:
        # Locally, and before the wheel's libraries: that keeps their own symbol order.
        ctypes.CDLL(f"{folder}/graft.so").graft_watch(os.fsencode(f"{folder}/marks"))
    except OSError as error:
        with open(f"{folder}/failure", "w") as failure:
            failure.write(str(error))
        os._exit(1)  # never fall back on the wheel's own code


def install() -> None:
    import site

    sys.dont_write_bytecode = True
    sys.path.append(f"{ROOT}/view")  # pytest finds its plugins' modules by the path alone
    site.addsitedir(f"{ROOT}/site")
    sys.meta_path.insert(0, ViewFinder())
