"""The `plain` build: the tests run on the patched snapshot as it is."""

from __future__ import annotations

from ..workspace.tree_sync import TreeSpec
from .protocol import Build, BuildContext


def create(context: BuildContext) -> Build:
    return PlainBuild(context)


class PlainBuild(Build):
    """Builds nothing."""

    def __init__(self, context: BuildContext) -> None:
        self._sources = context.sources

    def prepare(self, spec: TreeSpec) -> TreeSpec:
        return spec

    def not_built(self) -> list[str]:
        return self._sources.changes_to_build()
