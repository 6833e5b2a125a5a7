"""Choose what a commit's tests run on."""

import contextlib
from collections.abc import Iterable
from datetime import date

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from swe_tasks.errors import PatchError
from swe_tasks.pipeline.execution.prepared_task import PreparedTask
from swe_tasks.profiles.profile import Profile
from swe_tasks.task.apply import apply_patch
from swe_tasks.task.manifest import Runtime
from swe_tasks.task.patch import Patch
from swe_tasks.task.snapshot import Snapshot

from .import_paths import source_folders
from .requirements import needed_requirements
from .wheel_ranking import rank_wheels


def runtimes(
    prepared: PreparedTask, profile: Profile, day: date, given: Runtime | None
) -> list[Runtime]:
    """The runtimes to try for a commit of that `day`, likeliest first. `given` names a wheel."""
    task = prepared.task
    build = wheel_build(profile, task.solution.paths)
    if profile.releases:
        runtime = Runtime(requires=profile.test_requirements)
    else:
        runtime = project_runtime(prepared.snapshot, task.test_patch, task.solution)
    if given:
        return [runtime.model_copy(update={**given.model_dump(exclude_unset=True), "build": build})]
    if not profile.releases:
        return [runtime]
    runner = prepared.session.runner
    ranked = rank_wheels(profile, day, prepared.snapshot, build, runner, prepared.progress)
    return [runtime.model_copy(update={"build": build, "wheel": wheel}) for wheel, _ in ranked]


def wheel_build(profile: Profile, changed: Iterable[str]) -> str:
    """The build for a change: `graft` if a graft would compile or include it, else `overlay`."""
    graft = profile.project.graft
    if graft and any(map(graft.takes_in, changed)):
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
