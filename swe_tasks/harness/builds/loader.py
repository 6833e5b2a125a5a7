"""Find a build by its name in `BUILDS`, which is also the name of its module here."""

from __future__ import annotations

from importlib import import_module

from ..contract.builds import BUILDS
from .protocol import Build, BuildContext

# All are imported at once, before any code under test can have written to the harness's files.
MODULES = {name: import_module(f".{name}", __package__) for name in BUILDS}


def create_build(context: BuildContext) -> Build:
    """The build that the context's job names."""
    build: Build = MODULES[context.sources.job.build].create(context)
    return build
