"""What a build is given, and what it must do."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from ..system.clock import PatchClock
from ..system.output_log import OutputLog
from ..system.store import Store
from ..workspace.sources import Sources
from ..workspace.tree_sync import TreeSpec
from ..workspace.workspace import Workspace


@dataclass(frozen=True)
class BuildContext:
    """The job's files, and the parts of the sandbox that a build may use."""

    sources: Sources  # the job itself is `sources.job`
    workspace: Workspace
    store: Store  # keeps products from job to job, and takes reports of progress
    output: OutputLog  # what the build's programs print here becomes its log
    clock: PatchClock  # they may run only for as long as this has left
    end_strays: Callable[[], None]  # ends the processes that those programs have left running
    cut_off: Callable[[], None] | None  # takes the network from a new process, where that can be


class Build(Protocol):
    """Makes one phase of one job ready for its tests.

    A build's module has a function `create(context: BuildContext) -> Build`. Its class inherits
    from this one, and writes `prepare` and `not_built`. The rest suits most builds as it is.
    """

    # Whether its products are in the workspace's tree, which a checkout's commands then run in.
    writes_in_tree: bool = False

    def prepare(self, spec: TreeSpec) -> TreeSpec:
        """Build, and return what the workspace is to hold as each repeat starts.

        `spec` is what it would hold without a build. Raise `JobFailedError` if the task or the
        patch is at fault, and `OSError` if the machine is.
        """

    def not_built(self) -> list[str]:
        """The changed files that need building, and that this build leaves without effect.

        It is asked after `prepare`, even one that has failed.
        """

    def warm_up(self) -> None:
        """Fetch and read what building any patch will need. No code of the snapshot may run."""
        return

    def unmerged(self) -> list[str]:
        """The changed files whose change could not be carried over to the installed wheel."""
        return []

    def early_library(self) -> str:
        """The name of the library, if any, that must be loaded ahead of the wheel's own."""
        return ""

    def may_widen(self) -> bool:
        """Whether it has left out code that it would have to build if the tests entered that."""
        return False

    def widen(self) -> bool:
        """Tell whether the last run has entered such code. If so, the next `prepare` builds it."""
        return False

    def entered(self) -> list[str]:
        """The entry points for which it has widened."""
        return []

    def remember_width(self) -> None:
        """Have later jobs of the same tests start as wide as this one has become."""
        return

    def pack_rewound(self) -> str:
        """Store the library that a rewound runtime is installed with, and return its name."""
        return ""

    def what_ran(self) -> dict[str, bool]:
        """For each changed file that the build can watch, whether the tests have run its code.

        It is asked after each repeat. It raises like `prepare`, for a fault that only a run shows.
        """
        return {}
