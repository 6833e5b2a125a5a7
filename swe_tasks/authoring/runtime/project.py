"""Turn a set-up into the runtime of a project that has no profile."""

import contextlib
import posixpath
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from packaging.requirements import Requirement

from swe_tasks.errors import MachineError, PatchError
from swe_tasks.harness.contract.backend import build_system
from swe_tasks.harness.contract.job import Job, ProjectConfig
from swe_tasks.harness.contract.report import JobReport
from swe_tasks.pipeline.scheduling.session import Session
from swe_tasks.runners.backend import Description, describe, tree_job, valid_requirements
from swe_tasks.runners.interpreters import pin_interpreter
from swe_tasks.runners.sandbox import JobRequest
from swe_tasks.runners.terms import Terms
from swe_tasks.runners.wheels import PythonPlatform
from swe_tasks.task.apply import apply_patch
from swe_tasks.task.manifest import Runtime
from swe_tasks.task.patch import Patch
from swe_tasks.task.snapshot import Snapshot

from .declared import Declarations, read_declarations
from .import_paths import source_folders
from .modules import held_by, imported_by
from .pythons import first_released, nearest_allowed, python_of_day
from .requirements import Requirements, name_of
from .setups import Setup

_PACKAGING_FILE = re.compile(r"setup\.py|[^/]+\.(toml|cfg|ini)|.*requirements.*", re.IGNORECASE)


class Plan(NamedTuple):
    """A set-up, worked out."""

    runtime: Runtime
    declared: Declarations
    requirements: Requirements
    minor: int  # the second number of its Python's version


@dataclass(frozen=True)
class Project:
    """A snapshot with its two patches. `given` has the keys of the runtime that are settled."""

    session: Session
    task_id: str
    snapshot: Snapshot
    tests: Patch
    solution: Patch
    given: Runtime
    _descriptions: dict[object, Description] = field(default_factory=dict)

    @cached_property
    def patched(self) -> Snapshot:
        """The snapshot with those of the patches that apply. The verification names the others."""
        files = dict(self.snapshot.base)
        for patch in (self.tests, self.solution):
            with contextlib.suppress(PatchError):
                files |= apply_patch(patch, self.snapshot)
        return Snapshot(self.snapshot.archive, files)

    @cached_property
    def own_modules(self) -> set[str]:
        return held_by(self.patched) | held_by(self.snapshot)

    @cached_property
    def all_imports(self) -> set[str]:
        return imported_by(self.patched, self.patched.paths)

    def plan(self, setup: Setup, *, asks_backend: bool = True) -> Plan:
        """Raises `TaskError` if the project's backend can't be installed, or fails.

        Both phases share the runtime, so it has what is declared before the patches or after them.
        """
        declared = self._static_declarations
        if "build" in self.given.model_fields_set:
            installs = self.given.build == "install"
        else:
            installs = setup.installs and declared.is_packaged
        runtime = self._bare_runtime(setup, declared, installs=installs)
        description = None
        if installs and asks_backend:
            description = self._describe(self.patched, runtime, setup)
            declared = read_declarations(self.patched, description)
            fitted = self._bare_runtime(setup, declared, installs=installs)
            if fitted.python != runtime.python:  # the backend has ruled the first one out
                description = self._describe(self.patched, fitted, setup)
                declared = read_declarations(self.patched, description)
            runtime = fitted

        requirements = Requirements(declared, self._target(runtime))
        lines = self._lines(requirements, setup)
        patched = [*self.solution.paths, *self.tests.paths]
        if any(_PACKAGING_FILE.fullmatch(path) for path in patched):
            kept = {name_of(Requirement(line)) for line in lines}
            before = self._lines_before(runtime, setup, asks_backend=description is not None)
            lines += [line for line in before if name_of(Requirement(line)) not in kept]
        if "requires" in self.given.model_fields_set:
            lines = list(self.given.requires)
        if installs:
            for_build = description.build_requires if description else _to_build(self.patched)
            lines += map(str, requirements.holding(for_build))
        requires = sorted(set(lines), key=lambda line: (line.lower(), line))
        runtime = runtime.model_copy(update={"requires": requires})
        return Plan(runtime, declared, requirements, self._target(runtime).version[1])

    @cached_property
    def why_no_python(self) -> MachineError | None:
        """Why no interpreter can be fetched here. The task then runs on the runner's Python."""
        if self.given.python:
            return None
        platform = self.session.runner.python_platform
        try:
            pin_interpreter(platform.short_version, platform.machine)
        except MachineError as error:
            notice = f"Warning: {self.task_id} stays on Python {platform.short_version}: {error}"
            self.session.progress("", notice)
            return error
        return None

    def _target(self, runtime: Runtime) -> PythonPlatform:
        platform = self.session.runner.python_platform
        if not runtime.python:
            return platform
        is_full_version = runtime.python.count(".") == 2
        return replace(
            platform, python=runtime.python if is_full_version else f"{runtime.python}.99"
        )

    @cached_property
    def _static_declarations(self) -> Declarations:
        return read_declarations(self.patched)

    def _bare_runtime(self, setup: Setup, declared: Declarations, *, installs: bool) -> Runtime:
        """The runtime without its requirements."""
        day = self.given.as_of or setup.as_of
        minor = nearest_allowed(declared, setup.python or python_of_day(declared, day))
        if self.given.python:
            minor = int(self.given.python.split(".")[1])
        elif self.why_no_python:
            _, minor = self.session.runner.python_platform.version
        chosen = Runtime(
            build="install" if installs else "plain",
            python="" if self.why_no_python else f"3.{minor}",
            as_of=max(day, first_released(minor)) if setup.is_dated else None,
            undated=list(setup.undated),
            provides=[declared.name] if declared.name else [],
            import_paths=source_folders(self.snapshot, self.solution.paths),
        )
        update = self.given.model_dump(exclude_unset=True)
        if not installs:
            update.update(tag="", commits_since_tag=0)
        return chosen.model_copy(update=update)

    def _lines(self, requirements: Requirements, setup: Setup) -> list[str]:
        names = requirements.names_for_tests(self._imported) | set(setup.added)
        lines = [str(requirement) for requirement in requirements.main]
        for name in sorted(names - set(setup.left_out)):
            lines += requirements.lines_for(name)
        return [line for line in lines if line != "pytest"]  # every environment has it

    def _lines_before(self, runtime: Runtime, setup: Setup, *, asks_backend: bool) -> list[str]:
        description = self._describe(self.snapshot, runtime, setup) if asks_backend else None
        before = Requirements(read_declarations(self.snapshot, description), self._target(runtime))
        for_build = before.holding(description.build_requires if description else [])
        return [*self._lines(before, setup), *map(str, for_build)]

    @cached_property
    def _imported(self) -> set[str]:
        """What the patched files import, and the conftest.py files above them."""
        paths = {*self.tests.paths, *self.solution.paths}
        for path in self.tests.paths:
            while path:
                path = posixpath.dirname(path)
                paths.add(posixpath.join(path, "conftest.py"))
        return imported_by(self.patched, paths) - self.own_modules

    def _describe(self, snapshot: Snapshot, runtime: Runtime, setup: Setup) -> Description:
        job = replace(
            tree_job(snapshot.archive),
            base=snapshot.base,
            project=ProjectConfig(import_paths=runtime.import_paths),
            tag=runtime.tag,
            commits_since_tag=runtime.commits_since_tag,
        )
        runner = self.session.runner

        def progress(text: str) -> None:
            self.session.progress(self.task_id, text)

        def run(requirements: list[str], job: Job) -> JobReport:
            environment = runner.environment(runner.resolve(requirements, [], Terms.of(runtime)))
            request = JobRequest(job, snapshot.archive, progress, self.task_id)
            return self.session.submit(environment, request).result()

        key = (snapshot is self.snapshot, runtime.python, runtime.as_of, setup.for_build)
        if key not in self._descriptions:
            progress("asking the project what it needs")
            for_build = [*_to_build(snapshot), *setup.for_build]
            self._descriptions[key] = describe(run, job, for_build)
        return self._descriptions[key]


def _to_build(snapshot: Snapshot) -> list[str]:
    """What `[build-system]` requires."""
    pyproject = snapshot.get("pyproject.toml")
    has_setup_py = snapshot.get("setup.py") is not None
    system = build_system(pyproject.data if pyproject else b"", has_setup_py=has_setup_py)
    return valid_requirements(system.requires)
