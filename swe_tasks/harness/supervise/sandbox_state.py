"""What a sandbox keeps from one job to the next."""

from __future__ import annotations

import errno
import os
import shutil

from ..system.output_log import OutputLog
from ..system.store import Store
from ..workspace.workspace import Workspace
from .interpreter_pool import InterpreterPool

_MIN_FREE_BYTES = 1 << 20


class SandboxState:
    """What all runs in one sandbox share."""

    def __init__(self, workspace: Workspace, store: Store, output: OutputLog) -> None:
        self.workspace = workspace
        self.store = store
        self.output = output
        self.interpreters = InterpreterPool(workspace, output)

    def check_disk(self) -> None:
        """Raise OSError if the disk is full, as a failure then says nothing about the task."""
        if shutil.disk_usage(self.workspace.folder).free < _MIN_FREE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.workspace.folder))
