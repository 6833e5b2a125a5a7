"""Run one session of pytest, and tell whether it has failed apart from its tests."""

import contextlib
import os
import traceback
from pathlib import Path
from typing import List, Optional, Sequence

from pytest import main as pytest_main

from ..portable.events import Done, PytestStarted, StartCall
from . import pytest_compat, rewritten_tests
from .configuration import root_folder, showing_original
from .fork_server import ForkServer
from .outcomes import shortened
from .plugin import Plugin
from .script import Script

_CLEAN_STATUSES = (0, 5)  # all is well, or there is no test
_INTERNAL_ERROR = 3


def run_pytest(
    server: ForkServer,
    request: StartCall,
    plugins: Sequence[object] = (),
    script: Optional[Script] = None,
) -> None:
    """Run pytest on the invocation's arguments. It takes `script` as that has run already.

    If pytest stops before its last test has ended, the process ends too, and is blamed for that.
    """
    tree = Path(request.tree)
    server.emit(PytestStarted(request.invocation.named_in(tree)))
    if request.rewritten_tests:
        rewritten_tests.keep_in(Path(request.rewritten_tests))
    failure = ""
    status: int = _INTERNAL_ERROR
    with contextlib.ExitStack() as originals:
        for path in request.changed_configuration:
            original = Path(request.base_configuration, path)
            originals.enter_context(showing_original(tree / path, original))
        plugin = Plugin(server, request, on_configured=originals.close)
        ours: List[object] = [plugin]
        if script:
            ours.append(pytest_compat.collecting_as_imported(script.file, script.module))
        try:
            status = pytest_main(_arguments(request), plugins=[*plugins, *ours])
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


def _arguments(request: StartCall) -> List[str]:
    """The invocation's arguments, between defaults that it may override and options it may not."""
    root = root_folder(request.invocation, Path(request.tree))
    given = [argument for argument in request.invocation.args if argument != "--"]
    return [
        *pytest_compat.root_options(root),
        *given,
        f"--basetemp={request.basetemp}",
        f"--override-ini=cache_dir={request.basetemp}/cache",
        *request.pytest_args,
    ]
