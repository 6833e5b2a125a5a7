"""Run one session of pytest, and tell whether it has failed apart from its tests."""

from __future__ import annotations

import contextlib
import os
import traceback
from collections.abc import Sequence
from pathlib import Path

import pytest
from pytest import main as pytest_main

from ..contract.events import Done, PytestStarted, StartCall
from .configuration import root_folder, showing_original
from .fork_server import ForkServer
from .outcomes import shortened
from .plugin import Plugin
from .script import Script

_CLEAN_STATUSES = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)


def run_pytest(
    server: ForkServer,
    request: StartCall,
    plugins: Sequence[object] = (),
    script: Script | None = None,
) -> None:
    """Run pytest on the invocation's arguments. It takes `script` as that has run already.

    If pytest stops before its last test has ended, the process ends too, and is blamed for that.
    """
    tree = Path(request.tree)
    server.emit(PytestStarted(request.invocation.named_in(tree)))
    failure = ""
    status: int = pytest.ExitCode.INTERNAL_ERROR
    with contextlib.ExitStack() as originals:
        for path in request.changed_configuration:
            original = Path(request.base_configuration, path)
            originals.enter_context(showing_original(tree / path, original))
        plugin = Plugin(server, request, script, on_configured=originals.close)
        try:
            status = pytest_main(_arguments(request), plugins=[*plugins, plugin])
        except Exception:  # from a hook at the session's start or end
            failure = shortened(traceback.format_exc())
            traceback.print_exc()
    if not plugin.has_run_all:
        os._exit(status)
    failure = failure or plugin.stop_reason
    is_explained = status in _CLEAN_STATUSES or plugin.has_failures
    if not failure and (plugin.has_failures_of_no_test or not is_explained):
        failure = f"pytest fails the session apart from its tests, with status {int(status)}."
    server.emit(Done(plugin.passed_canaries, failure))


def _arguments(request: StartCall) -> list[str]:
    """The invocation's arguments, between defaults that it may override and options it may not."""
    root = root_folder(request.invocation, Path(request.tree))
    given = [argument for argument in request.invocation.args if argument != "--"]
    return [
        f"--rootdir={root}",
        f"--confcutdir={root}",
        *given,
        f"--basetemp={request.basetemp}",
        "-o",
        f"cache_dir={request.basetemp}/cache",
        *request.pytest_args,
    ]
