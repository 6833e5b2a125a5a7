"""The builds that `task.toml` may name, and what host and harness need to know of each.

To add one, give it a line in `BUILDS` and a module of the same name in `harness/builds`.
`harness/builds/protocol.py` says what that module holds.
"""

from __future__ import annotations

from dataclasses import dataclass

from .limits import BUILD_SECONDS, COMPILE_SECONDS


@dataclass(frozen=True)
class BuildTraits:
    """How a build is scheduled and set up. The defaults suit one that has next to nothing to do."""

    # Changed files replace those of an installed wheel, so the task must name one.
    overlays_wheel: bool = False
    # The task gives the build's command. That may make any package, so none is preloaded.
    takes_command: bool = False
    # It uses the machine's compilers, which are then part of a cached result's key.
    compiles: bool = False
    # One job builds both phases ahead of the others, which find its products in the cache.
    prebuilds: bool = False
    # All repeats of a phase share one job, so that it is built once.
    once_per_phase: bool = False
    # An edit in a checkout takes effect as it is, without `.git/run`.
    runs_in_place: bool = False
    # The longest that building may take. The host waits that long, and so does an export.
    budget_seconds: int = 0


BUILDS = {
    "plain": BuildTraits(runs_in_place=True),
    "overlay": BuildTraits(overlays_wheel=True),
    "graft": BuildTraits(
        overlays_wheel=True, compiles=True, prebuilds=True, budget_seconds=2 * COMPILE_SECONDS
    ),
    "install": BuildTraits(compiles=True, prebuilds=True, budget_seconds=BUILD_SECONDS),
    "command": BuildTraits(
        takes_command=True, compiles=True, once_per_phase=True, budget_seconds=BUILD_SECONDS
    ),
}
