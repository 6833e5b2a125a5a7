"""Choose what a commit's tests run on."""

import contextlib
import re
from collections.abc import Iterable
from datetime import date

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from swe_tasks.errors import PatchError
from swe_tasks.profiles.profile import Profile
from swe_tasks.task.apply import apply_patch
from swe_tasks.task.manifest import Runtime
from swe_tasks.task.patch import Patch
from swe_tasks.task.snapshot import Snapshot

from .import_paths import source_folders
from .requirements import needed_requirements
from .wheel_ranking import nearest_wheels


def runtimes(
    profile: Profile, day: date, snapshot: Snapshot, tests: Patch, solution: Patch
) -> list[Runtime]:
    """The runtimes to try for a commit of that `day`, likeliest first."""
    if not profile.releases:
        return [project_runtime(snapshot, tests, solution)]
    build = wheel_build(profile, solution.paths)
    return [Runtime(build=build, wheel=wheel) for wheel in nearest_wheels(profile, day)]


def wheel_build(profile: Profile, changed: Iterable[str]) -> str:
    """The build for a change: `graft` if a graft would compile or include it, else `overlay`."""
    graft = profile.project.graft
    if not graft:
        return "overlay"
    for path in changed:
        if re.fullmatch(graft.units, path) or re.search(graft.headers, path):
            return "graft"
    return "overlay"


def project_runtime(snapshot: Snapshot, tests: Patch, solution: Patch) -> Runtime:
    """The runtime for a project with no profile: its tree as it is, beside what it declares.

    Both phases share the runtime, so it has what is declared before the patches or after them.
    """
    before = needed_requirements(snapshot)
    after = needed_requirements(_patched(snapshot, [tests, solution]))
    kept_packages = {_package_name(requirement) for requirement in after}
    dropped = [text for text in before if _package_name(text) not in kept_packages]
    return Runtime(
        requires=sorted([*after, *dropped], key=str.lower),
        import_paths=source_folders(snapshot, solution.paths),
    )


def unpinned(runtime: Runtime) -> Runtime:
    """The same runtime, with any version of each requirement."""
    requires = []
    for text in runtime.requires:
        requirement = Requirement(text)
        requirement.specifier = SpecifierSet()
        requires.append(str(requirement))
    return runtime.model_copy(update={"requires": requires})


def _patched(snapshot: Snapshot, patches: list[Patch]) -> Snapshot:
    """The snapshot with those of the patches that apply. The verification names the others."""
    files = dict(snapshot.base)
    for patch in patches:
        with contextlib.suppress(PatchError):
            files |= apply_patch(patch, snapshot)
    return Snapshot(snapshot.archive, files)


def _package_name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)
