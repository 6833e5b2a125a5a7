"""Whether a link stays inside its tree."""

from __future__ import annotations

import os
from collections.abc import Callable

_MAX_LINKS_FOLLOWED = 40  # as in Linux
_MAX_TARGET_LENGTH = 4095  # likewise


def leads_out(path: str, link_target: Callable[[str], str | None]) -> bool:
    """Whether following `path` through the tree's links ever leaves the tree, or never ends.

    `link_target` gives the target of the link at a path, or None if there is no link.
    """
    resolved: list[str] = []
    pending = path.split("/")
    links_followed = 0
    while pending:
        part = pending.pop(0)
        if part in ("", "."):
            continue
        if part == "..":
            if not resolved:
                return True
            resolved.pop()
            continue
        target = link_target("/".join([*resolved, part]))
        if target is None:
            resolved.append(part)
            continue
        links_followed += 1
        if not _is_relative_path(target) or links_followed > _MAX_LINKS_FOLLOWED:
            return True
        pending = target.split("/") + pending
    return False


def target_on_disk(top: str, path: str) -> str | None:
    """The `link_target` of `leads_out`, for the tree in the folder `top`."""
    place = os.path.join(top, path)
    return os.readlink(place) if os.path.islink(place) else None


def _is_relative_path(target: str) -> bool:
    return (
        0 < len(target) <= _MAX_TARGET_LENGTH and not target.startswith("/") and "\0" not in target
    )
