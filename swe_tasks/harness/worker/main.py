"""The Python process that tests are forked from."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import gc
import importlib
import io
import os
import pkgutil
import resource
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NoReturn

import pytest

from ..contract.events import Collect, Preload, Preloaded, Request, Warm
from ..system.processes import die_with_parent
from . import compat
from .configuration import root_folder, showing_original
from .fork_server import ForkServer, can_fork
from .plugin import Plugin

_NEVER_EVICTED = frozenset({"pytest", *compat.PYTEST_INTERNALS, "__main__"})
_FIXED_OPTIONS = ("--capture=no", "--tb=native", "--maxfail=0", "--color=no", "--no-header", "-qq")


def main() -> None:
    """Import what every test file needs, and serve the supervisor. `ForkClient` starts this."""
    server = ForkServer(int(sys.argv[2]))
    del sys.path[0]  # it was there to import the harness
    die_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # as under pytest's own capturing
    _import_quietly(compat.builtin_plugin_modules())
    _import_quietly(["pdb", "readline", "unittest.mock"])
    compat.guard_unittest()
    server.serve(partial(_handle, server))


def _handle(server: ForkServer, request: Request) -> None:
    """Do a request that comes before pytest has started. The plugin takes those after."""
    if isinstance(request, Warm):
        _warm(request)
    elif isinstance(request, Preload):
        _preload(server, request)
    elif isinstance(request, Collect):
        _collect(server, request)
    else:
        raise TypeError(f"{request} needs a collected file")


def _warm(request: Warm) -> None:
    _import_quietly(request.modules)
    if request.library:
        with contextlib.suppress(OSError):
            ctypes.CDLL(request.library)
    gc.freeze()


def _preload(server: ForkServer, request: Preload) -> None:
    _clear_import_caches()
    importlib.import_module(request.module)
    if can_fork(trust_native_threads=True):
        server.emit(Preloaded())
        server.serve(partial(_handle, server))


def _collect(server: ForkServer, request: Collect) -> NoReturn:
    """Run pytest with our plugin, which collects the file and then serves the supervisor."""
    tree = Path(request.tree)
    _act_as_invoked(request)
    with contextlib.ExitStack() as originals:
        for path in request.changed_configuration:
            original = Path(request.base_configuration, path)
            originals.enter_context(showing_original(tree / path, original))
        plugin = Plugin(server, request, on_configured=originals.close)
        status = pytest.main(_pytest_arguments(request), plugins=[plugin])
    compat.run_exit_functions()
    os._exit(status)


def _act_as_invoked(request: Collect) -> None:
    """Give this fork the folder, arguments and import paths that a new process would have."""
    invocation = request.invocation
    os.chdir(invocation.cwd)
    gc.enable()
    given = [path for path in invocation.env.get("PYTHONPATH", "").split(os.pathsep) if path]
    absolute = [os.path.abspath(path) for path in (*given, *request.import_roots)]
    python_path = list(dict.fromkeys(absolute))
    os.environ.update(PYTHONPATH=os.pathsep.join(python_path), PWD=invocation.cwd)
    import_paths = [*invocation.first_paths, *python_path]
    sys.path[:0] = import_paths
    sys.argv = [invocation.main or "pytest", *invocation.argv]
    _clear_import_caches()
    view = Path(request.tree).parent / "view"
    _evict_shadowed_modules([*import_paths, str(view)], spare={*_NEVER_EVICTED, request.preload})
    compat.forget_exit_functions()  # what an earlier process has registered is that one's to run


def _pytest_arguments(request: Collect) -> list[str]:
    """The invocation's arguments, between defaults that it may override and options it may not."""
    root = root_folder(request.invocation, Path(request.tree))
    given = [argument for argument in request.invocation.args if argument != "--"]
    return [
        f"--rootdir={root}",
        f"--confcutdir={root}",
        *given,
        f"--basetemp={request.basetemp}",
        *_FIXED_OPTIONS,
        "-o",
        f"cache_dir={request.basetemp}/cache",
        *request.pytest_args,
    ]


def _import_quietly(modules: list[str]) -> None:
    """Import those of `modules` that can be imported."""
    for module in modules:
        with contextlib.suppress(ImportError, Warning):
            importlib.import_module(module)


def _clear_import_caches() -> None:
    """Forget what Python knows of folders, as the workspace has been rewritten since it looked."""
    sys.path_importer_cache.clear()
    importlib.invalidate_caches()
    tempfile.tempdir = None


def _evict_shadowed_modules(folders: list[str], spare: set[str]) -> None:
    """Forget modules that the tree has its own version of, such as `packaging` or `resource`."""
    shadowed = {module.name for module in pkgutil.iter_modules(folders)} - spare
    for name in list(sys.modules):
        if name.partition(".")[0] in shadowed:
            del sys.modules[name]
