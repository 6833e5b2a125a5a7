"""What a sandbox keeps from one job to the next."""

from __future__ import annotations

from ..system.clock import PatchClock
from ..system.limits import LimitWatch
from ..system.network import SandboxNetwork
from ..system.output_log import OutputLog
from ..system.store import Store
from ..workspace.workspace import Workspace
from .interpreter_pool import InterpreterPool


class SandboxState:
    """What all runs in one sandbox share."""

    def __init__(self, workspace: Workspace, store: Store, output: OutputLog) -> None:
        self.workspace = workspace
        self.store = store
        self.output = output
        self.network = SandboxNetwork()
        self.limits = LimitWatch(workspace.folder)
        self.clock = PatchClock()
        self.interpreters = InterpreterPool(workspace, output, self.network, self.clock)
