"""Call one hook of a build backend, and write its answer as JSON.

It runs alone on the task's Python, which may be 3.6, in the root of the tree.
"""

import importlib
import json
import os
import sys
from importlib.machinery import SourceFileLoader
from typing import Any


def load_backend(request: "dict[str, Any]") -> Any:
    sys.path[:0] = [os.path.abspath(path) for path in request["backend_path"]]
    sys.path += request["import_roots"]  # a backend may depend on the very project that it builds
    module, _, attributes = request["backend"].partition(":")
    backend = importlib.import_module(module)
    for name in filter(None, attributes.split(".")):
        backend = getattr(backend, name)
    return backend


def watch_tests_require(found: "list[str]") -> None:
    """Note what setup.py passes as `tests_require`."""
    setuptools: Any = sys.modules.get("setuptools")
    if setuptools is None:
        return
    setup = setuptools.setup

    def noting_setup(**options: Any) -> Any:
        lines = options.get("tests_require") or []
        found[:] = lines.splitlines() if isinstance(lines, str) else map(str, lines)
        return setup(**options)

    setuptools.setup = noting_setup


def watch_imports(found: "list[str]") -> None:
    """Note each source file that is loaded as a module, by name or by path."""
    loader: Any = SourceFileLoader
    get_code = loader.get_code

    def noting_get_code(self: Any, name: str) -> Any:
        found.append(os.path.abspath(self.path))
        return get_code(self, name)

    loader.get_code = noting_get_code


def main(request: "dict[str, Any]") -> None:
    backend = load_backend(request)
    imported: list[str] = []
    watch_imports(imported)
    tests_require: list[str] = []
    watch_tests_require(tests_require)
    hook = getattr(backend, request["hook"], None)
    value = hook(*request["arguments"]) if hook else None
    with open(request["answer"], "w") as answer:
        json.dump({"value": value, "tests_require": tests_require, "imported": imported}, answer)


if __name__ == "__main__":
    del sys.path[0]  # this file's folder
    __file__ = os.path.abspath("setup.py")  # as under pip; old projects look for it in `__main__`
    main(json.loads(sys.argv.pop()))
