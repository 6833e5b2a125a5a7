"""Put a graft's precompiled headers into an image that is being built."""

from __future__ import annotations

import shutil
import sysconfig
from pathlib import Path

from .graft.toolchain import Toolchain
from .standalone import SHELF, Order
from .store import Store

_SENT = "/"  # where the host has put the headers, if a verification has compiled them


def main(folder: Path) -> int:
    if recipe := Order.read(folder).job.recipe.graft:
        tools = Toolchain(recipe, Path(sysconfig.get_path("purelib")), Store(Path(_SENT)))
        shutil.copyfile(headers := tools.precompile(), Path(SHELF, headers.name))
    return 0
