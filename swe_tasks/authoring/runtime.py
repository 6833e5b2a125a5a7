"""Choose what a commit's tests run on."""

import contextlib
import re
from collections.abc import Iterable
from datetime import date

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ..errors import PatchError
from ..harness.job import Build
from ..profiles.profile import Profile
from ..task.apply import apply_patch
from ..task.manifest import Runtime
from ..task.patch import Patch
from ..task.snapshot import Snapshot
from .requirements import declared_requirements, source_folders


def runtimes(
    profile: Profile, day: date, snapshot: Snapshot, tests: Patch, solution: Patch
) -> list[Runtime]:
    """What to try for a commit of that `day`, likeliest first."""
    if not profile.releases:
        return [project_runtime(snapshot, tests, solution)]
    build = wheel_build(profile, solution.paths)
    return [Runtime(build=build, wheel=wheel) for wheel in nearest_wheels(profile, day)]


def wheel_build(profile: Profile, changed: Iterable[str]) -> Build:
    """`graft` where C++ that a graft can compile is changed, or a header that it may include."""
    graft = profile.recipe.graft
    is_native = graft and any(
        re.fullmatch(graft.units, path) or path.endswith((".h", ".hpp")) for path in changed
    )
    return "graft" if is_native else "overlay"


def nearest_wheels(profile: Profile, day: date) -> list[str]:
    """The profile's releases, the nearest to `day` first. A later one may hold the fix already."""
    return sorted(profile.releases, key=lambda wheel: abs(profile.releases[wheel] - day))


def project_runtime(snapshot: Snapshot, tests: Patch, solution: Patch) -> Runtime:
    """For a project with no profile: its tree is imported as it is, beside what it declares.

    Both phases share the runtime, so it has what is declared before the patches or after them.
    """
    files = dict(snapshot.base)
    for patch in (tests, solution):
        with contextlib.suppress(PatchError):  # the verification says so
            files |= apply_patch(patch, snapshot)
    before, after = map(declared_requirements, (snapshot, Snapshot(snapshot.archive, files)))
    kept = {canonicalize_name(Requirement(text).name) for text in after}
    dropped = [text for text in before if canonicalize_name(Requirement(text).name) not in kept]
    return Runtime(
        requires=sorted([*after, *dropped], key=str.lower),
        import_paths=source_folders(snapshot, solution.paths),
    )


def unpinned(runtime: Runtime) -> Runtime:
    """With any version of each requirement."""
    requirements = [Requirement(text) for text in runtime.requires]
    for requirement in requirements:
        requirement.specifier = SpecifierSet()
    return runtime.model_copy(update={"requires": list(map(str, requirements))})
