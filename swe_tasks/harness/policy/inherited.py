"""What a build or a test gets of its caller's environment, besides PATH."""

from __future__ import annotations

import os

_PREFIXES = ("LD_LIBRARY_PATH", "CUDA_", "NVIDIA_", "XPU_", "OPENBLAS_CORETYPE")


def inherited_variables() -> dict[str, str]:
    """This process's variables that choose native libraries and devices."""
    return {name: text for name, text in os.environ.items() if name.startswith(_PREFIXES)}
