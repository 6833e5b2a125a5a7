"""What a build means for an interpreter that imports the project's package ahead of the tests."""

from __future__ import annotations

from dataclasses import dataclass

from ..contract.hashing import content_hash
from .folders import BEFORE_IMPORT, VIEW
from .tree_sync import TreeSpec


@dataclass(frozen=True)
class Preloading:
    """When a preloaded package may be used again, and how early its library may be loaded."""

    key: str  # the same for two phases only if the package would be the same
    may_warm_library: bool  # False if the build has a library that must be loaded first

    @classmethod
    def of(cls, spec: TreeSpec, early_library: str) -> Preloading:
        """For the workspace `spec`. `early_library` names what is loaded ahead of the wheel's."""
        view = {path: entry for path, entry in spec.items() if path.startswith(f"{VIEW}/")}
        key = content_hash("", view, spec.get(BEFORE_IMPORT), early_library)
        return cls(key, may_warm_library=not early_library)
