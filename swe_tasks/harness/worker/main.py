"""The Python process that tests are forked from."""

import contextlib
import ctypes
import faulthandler
import gc
import importlib
import os
import pkgutil
import resource
import socket
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import List, NoReturn, Sequence, Set

from ..portable.children import die_with_parent, volunteer_for_oom_killer
from ..portable.events import Ending, Preload, Preloaded, Request, StartCall, UsedNetwork, Warm
from ..portable.layout import PYTEST_INTERNALS
from . import compat, module_code
from .fork_server import ForkServer, can_fork
from .programs import run_program

_NEVER_EVICTED = frozenset({"pytest", *PYTEST_INTERNALS, "__main__"})


def main() -> None:
    """Import what every test file needs, and serve the supervisor. `ForkClient` starts this."""
    server = ForkServer(int(sys.argv[2]))
    del sys.path[0]  # it was there to import the harness
    die_with_parent()
    volunteer_for_oom_killer()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    compat.replace_unprintable()  # as under pytest's own capturing
    compat.guard_unittest()
    server.serve(partial(_handle, server))


def _handle(server: ForkServer, request: Request) -> None:
    """Do a request that comes before a runner has started."""
    if isinstance(request, Warm):
        _warm(request)
    elif isinstance(request, Preload):
        _preload(server, request)
    elif isinstance(request, StartCall):
        _call(server, request)
    else:
        raise TypeError(f"{request} needs a runner")


def _warm(request: Warm) -> None:
    if request.imports_pytest:
        # Only what pytest itself would load: more could hide an import that the code has forgotten.
        with contextlib.suppress(Warning):  # under -W error. Each call will meet it by itself.
            from . import pytest_compat, pytest_runner  # noqa: F401

            _import_quietly([*pytest_compat.builtin_plugin_modules(), "pdb", "readline"])
    _import_quietly(request.modules)
    if request.library:
        with contextlib.suppress(OSError):
            ctypes.CDLL(request.library)
    if request.package:
        module_code.read_ahead(request.package, request.package_in_view)
    compat.freeze_heap()


def _preload(server: ForkServer, request: Preload) -> None:
    _clear_import_caches()
    with module_code.using_what_was_read():
        importlib.import_module(request.module)
    if can_fork(trust_native_threads=True):
        server.emit(Preloaded())
        server.serve(partial(_handle, server))


def _call(server: ForkServer, request: StartCall) -> NoReturn:
    """Run the invocation's program in this fork, and end as Python would."""
    _act_as_invoked(request)
    if request.watches_network:
        _watch_network(server)
    status = run_program(server, request)
    server.emit(Ending())
    compat.shut_down()
    os._exit(status)


def _watch_network(server: ForkServer) -> None:
    """Tell the supervisor when this process first binds or connects a network socket."""
    unreported = {os.getpid()}  # a test's forks must not write to the supervisor
    getpid = os.getpid

    def report(used: socket.socket) -> None:
        if getpid() in unreported and used.family != socket.AF_UNIX:
            unreported.clear()
            server.emit(UsedNetwork())

    compat.watch_sockets(report)


def _act_as_invoked(request: StartCall) -> None:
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
    runner = "python -m unittest" if invocation.unittest else "pytest"
    sys.argv = [invocation.script or runner, *invocation.argv]
    _clear_import_caches()
    view = Path(request.tree).parent / "view"
    _evict_shadowed_modules([*import_paths, str(view)], spare={*_NEVER_EVICTED, request.preload})
    compat.forget_exit_functions()  # what an earlier process has registered is that one's to run


def _import_quietly(modules: Sequence[str]) -> None:
    """Import those of `modules` that can be imported."""
    for module in modules:
        with contextlib.suppress(ImportError, Warning):
            importlib.import_module(module)


def _clear_import_caches() -> None:
    """Forget what Python knows of folders, as the workspace has been rewritten since it looked."""
    sys.path_importer_cache.clear()
    importlib.invalidate_caches()
    tempfile.tempdir = None


def _evict_shadowed_modules(folders: List[str], spare: Set[str]) -> None:
    """Forget modules that the tree has its own version of, such as `packaging` or `resource`."""
    shadowed = {module.name for module in pkgutil.iter_modules(folders)} - spare
    for name in list(sys.modules):
        if name.partition(".")[0] in shadowed:
            del sys.modules[name]
