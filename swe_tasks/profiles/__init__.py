"""What one project needs, as data. To support another, add a `Profile` and list it here."""

from collections.abc import Callable

from packaging.utils import canonicalize_name

from .paddle import PADDLE
from .profile import Profile

_PROFILES = (PADDLE,)


def profile_for(wheel: str | None) -> Profile:
    """The profile for a release such as `paddlepaddle==3.1.0`. Any other project needs none."""
    name = canonicalize_name((wheel or "").partition("==")[0])
    return next((profile for profile in _PROFILES if name in profile.distributions), Profile())


def profile_for_repo(repo: str) -> Profile:
    return next((p for p in _PROFILES if p.repo.lower() == repo.lower()), Profile())


def profile_for_tree(has: Callable[[str], bool]) -> Profile:
    """The profile whose source folders a repository `has`, whatever its name."""
    fitting = (p for p in _PROFILES if p.recipe.layout and all(map(has, p.recipe.layout)))
    return next(fitting, Profile())
