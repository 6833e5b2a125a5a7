"""Put a graft's precompiled headers into an image that is being built."""

from __future__ import annotations

import shutil
from pathlib import Path

from ..builds.graft.toolchain import Toolchain
from ..contract.bundle import Bundle
from ..contract.paths import IMAGE_DATA_DIR
from ..contract.report import JobFailedError
from ..system.store import Store
from ..workspace.runtime import runtime

_SENT = Path("/")  # where the host has put the headers, if a verification has compiled them


def main(folder: Path) -> int:
    """Precompile the headers that the bundle in `folder` names, if it names any."""
    config = Bundle.read(folder).job.project.graft
    if config is None:
        return 0
    site = runtime().site_packages
    try:
        headers = Toolchain(config, site, Store(_SENT)).precompile()
    except JobFailedError:
        return 0  # the wheel lacks them, so only overlays run on it
    shutil.copyfile(headers, Path(IMAGE_DATA_DIR, headers.name))
    return 0
