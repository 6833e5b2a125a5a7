"""What one project needs, as data. To support another, add a `Profile` and list it here."""

from collections.abc import Callable

from packaging.utils import canonicalize_name

from .paddle import PADDLE
from .profile import Profile

_PROFILES = (PADDLE,)


def profile_for(wheel: str | None) -> Profile:
    """Return the profile for a release such as `paddlepaddle==3.1.0`, or the default one."""
    name = canonicalize_name((wheel or "").partition("==")[0])
    for profile in _PROFILES:
        if name in profile.distributions:
            return profile
    return Profile()


def profile_for_repo(repo: str) -> Profile:
    """Return the profile for a repository's `owner/name`, or the default one."""
    for profile in _PROFILES:
        if profile.repo.lower() == repo.lower():
            return profile
    return Profile()


def profile_for_tree(has_folder: Callable[[str], bool]) -> Profile:
    """Return the profile whose source folders are all in a tree, or the default one.

    This recognises a fork or a copy, whatever its name.
    """
    for profile in _PROFILES:
        folders = profile.project.layout
        if folders and all(has_folder(folder) for folder in folders):
            return profile
    return Profile()
