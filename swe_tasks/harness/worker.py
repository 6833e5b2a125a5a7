"""The Python process that tests are forked from."""

from __future__ import annotations

import atexit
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
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import pytest
from _pytest.config import default_plugins

from . import canaries
from .channel import Message
from .commands import Command
from .forks import Actions, Line, can_fork
from .job import File
from .plugin import Plugin
from .processes import die_with_parent
from .protect import OWN_CONFIGURATION, SHARED_CONFIGURATION, pytest_section

_OURS = frozenset({"pytest", "_pytest", "pluggy", "__main__"})
_MARKS_A_ROOT = (*SHARED_CONFIGURATION, *OWN_CONFIGURATION, "setup.py")


def main() -> None:
    line = Line(int(sys.argv[2]))
    del sys.path[0]
    die_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # as under pytest's own capturing
    _import_quietly([f"_pytest.{name}" for name in (*default_plugins, "_argcomplete")])
    _import_quietly(["pdb", "readline", "unittest.mock"])
    canaries.guard_unittest()
    actions: Actions = {
        "warm": _warm,
        "preload": partial(_preload, line),
        "collect": partial(_collect, line),
    }
    line.serve(actions)


def _import_quietly(modules: list[str]) -> None:
    for module in modules:
        with contextlib.suppress(ImportError, Warning):
            importlib.import_module(module)


def _warm(request: Message) -> None:
    """Load what no patch can change, once for all the builds that fork from here."""
    _import_quietly(request["modules"])
    if request["library"]:
        with contextlib.suppress(OSError):
            ctypes.CDLL(request["library"])
    gc.freeze()


def _preload(line: Line, request: Message) -> None:
    _forget_folders()
    importlib.import_module(request["module"])
    if can_fork(trust_native_threads=True):
        line.emit("ready")
        line.serve({"collect": partial(_collect, line)})


def _forget_folders() -> None:
    """The workspace has been rewritten since this process last looked at it."""
    sys.path_importer_cache.clear()
    importlib.invalidate_caches()
    tempfile.tempdir = None


def _collect(line: Line, request: Message) -> None:
    command, tree = Command(**request["command"]), Path(request["tree"])
    os.chdir(command.cwd)
    gc.enable()
    given = [path for path in command.env.get("PYTHONPATH", "").split(os.pathsep) if path]
    paths = list(dict.fromkeys(map(os.path.abspath, [*given, *request["import_roots"]])))
    os.environ.update(PYTHONPATH=os.pathsep.join(paths), PWD=command.cwd)
    sys.path[:0] = [*command.first_paths, *paths]
    sys.argv = [command.main or "pytest", *command.argv]
    _forget_folders()
    _make_way_for(
        [*command.first_paths, *paths, str(tree.parent / "view")],
        spare={*_OURS, request["preload"]},
    )
    atexit._clear()  # what an earlier process has registered is that one's to run
    ours = [
        f"--basetemp={request['basetemp']}",
        *("--capture=no", "--tb=native", "--maxfail=0", "--color=no", "--no-header", "-qq"),
        *("-o", f"cache_dir={request['basetemp']}/cache", *request["pytest_args"]),
    ]
    with contextlib.ExitStack() as configured:
        for path in request["configuration"]:
            configured.enter_context(_replaced(tree / path, Path(request["originals"], path)))
        root = _root(command, tree)
        defaults = [f"--rootdir={root}", f"--confcutdir={root}"]
        plugin = Plugin(line, command, request, on_configured=configured.close)
        arguments = [argument for argument in command.args if argument != "--"]
        status = pytest.main([*defaults, *arguments, *ours], plugins=[plugin])
    atexit._run_exitfuncs()
    os._exit(status)


def _root(command: Command, tree: Path) -> Path:
    """The root that pytest would take, if nothing lay above the tree."""

    def upwards(start: Path) -> Iterator[Path]:
        return (folder for folder in (start, *start.parents) if folder.is_relative_to(tree))

    cwd = Path(command.cwd)
    named = upwards(Path(os.path.commonpath(command.named_paths() or [cwd])))
    configured = () if "-c" in command.args else filter(_configures_pytest, named)
    marked = (f for f in upwards(cwd) if any((f / name).exists() for name in _MARKS_A_ROOT))
    return next(chain(configured, marked), cwd)


def _configures_pytest(folder: Path) -> bool:
    shared = filter(os.path.isfile, (folder / name for name in SHARED_CONFIGURATION))
    return any(os.path.isfile(folder / name) for name in OWN_CONFIGURATION) or any(
        pytest_section(File.of(file.read_bytes())) for file in shared
    )


def _make_way_for(folders: list[str], spare: set[str]) -> None:
    """Forget modules that the tree has its own version of, such as `packaging` or `resource`."""
    names = {module.name for module in pkgutil.iter_modules(folders)} - spare
    for name in [name for name in sys.modules if name.partition(".")[0] in names]:
        del sys.modules[name]


@contextlib.contextmanager
def _replaced(patched: Path, original: Path) -> Iterator[None]:
    """Show the base's version of a configuration file, for as long as pytest reads it."""
    aside = patched.with_name(f".{patched.name}.patched")
    with contextlib.suppress(FileNotFoundError):
        patched.rename(aside)
    if original.exists():
        patched.parent.mkdir(parents=True, exist_ok=True)
        patched.symlink_to(original)
    try:
        yield
    finally:
        patched.unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):
            aside.rename(patched)
