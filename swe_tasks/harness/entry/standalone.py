"""What a script that brings its own harness starts from: a bundle, a checkout, and no host."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

from ..contract.bundle import Bundle
from ..contract.job import Job
from ..contract.paths import IMAGE_DATA_DIR
from ..supervise.sandbox_state import SandboxState
from ..system.output_log import OutputLog
from ..system.store import Store
from ..workspace.workspace import Workspace
from .checkout_diff import find_edits


def job_for_checkout(bundle: Bundle, checkout: Path, origin: Path) -> Job:
    """The bundle's job, with the checkout's edits as its changes."""
    archive = ZipFile(origin) if bundle.has_origin else None
    return replace(bundle.job, changes=find_edits(checkout, archive, bundle.job.base))


def open_sandbox(folder: Path, store: Store, job: Job, origin: Path) -> SandboxState:
    """A sandbox in `folder`, whose store has the origin and the image's precompiled headers."""
    at_hand = {path.name: path for path in Path(IMAGE_DATA_DIR).glob("*.gch")}
    if job.origin:
        at_hand[job.origin] = origin
    for name, path in at_hand.items():
        link = store.folder / name
        link.unlink(missing_ok=True)
        link.symlink_to(path)
    tempfile.tempdir = str(folder)
    return SandboxState(Workspace(folder), store, OutputLog())
