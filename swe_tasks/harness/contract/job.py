"""What the harness is asked to do, as one JSON document."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from .builds import BUILDS, BuildTraits
from .files import File, Files

Phase = Literal["base", "fixed"]
Isolation = Literal["call", "file", "class"]  # what gets a process of its own
# private: the sandbox has a network of its own. loopback: the harness is to give its tests one, if
# it can. shared: other jobs and programs use the same ports.
Network = Literal["private", "loopback", "shared"]
Question = Literal["", "describe", "wheel"]
StopAt = Literal["never", "hang", "failure"]


@dataclass(frozen=True)
class PatchLimits:
    """When a job gives up on a patch. The defaults let every test have its outcome."""

    seconds: float | None = None  # for all of its tests together
    counts_build: bool = False  # those seconds are for the build too
    stop_at: StopAt = "never"  # the first of these ends the run


@dataclass(frozen=True)
class GraftConfig:
    """How a project's C++ compiles against its wheel. Paths are relative to site-packages."""

    units: str  # matches the repository paths of sources that can be grafted
    headers: str  # matches those of the files that such a source may include
    library: str  # the wheel's library that the graft is linked to
    include: list[str]  # folders of headers
    flags: list[str]  # for g++
    shims: dict[str, str]  # the text of each header that is supplied or replaced, by its name
    precompile: list[str]  # the headers that nearly every source includes, where they exist
    exports: list[str]  # patterns of symbols that take the place of the wheel's, even weak ones
    must_keep: str  # matches the symbols whose loss would break a full build
    # These three tell which sources the tests enter. Each pattern captures a function's name.
    entry_libraries: list[str] = field(default_factory=list)  # globs
    entry_symbol: str = "(?!)"  # matches the demangled symbols through which a source is entered
    entry_source: str = "(?!)"  # matches where a source defines or registers such a function
    # The rest tell how to generate a unit for a kernel that one of the wheel's headers defines.
    kernel_headers: str = "(?!)"  # matches the repository paths of such headers
    kernel_definition: str = "(?!)"  # captures the name of a function that one defines
    kernel_symbol: str = "(?!)"  # captures `type`, `namespace` and `name` in an instance's symbol
    kernel_instance: str = ""  # the line that instantiates it, made from those groups and others
    kernel_prelude: list[str] = field(default_factory=list)  # what such headers take as included
    kernel_needs: dict[str, list[str]] = field(default_factory=dict)  # and some of them besides
    own_symbols: list[str] = field(default_factory=list)  # how the project's mangled names start

    def takes_in(self, path: str) -> bool:
        """Whether `path` is a source that can be grafted, or may be a header of one."""
        return bool(re.fullmatch(self.units, path) or re.search(self.headers, path))


@dataclass(frozen=True)
class ProjectConfig:
    """What the harness needs to know of one project."""

    layout: dict[str, str] = field(default_factory=dict)  # repository folder -> installed folder
    compiled: str = r"\.(c|cc|cpp|cxx|h|hpp|cu|cuh|pyx|rs)$"  # has no effect until it is built
    import_paths: list[str] = field(default_factory=list)  # of the tree, besides its root
    preload: str = ""  # a package that is imported once, ahead of all test files
    warm_modules: list[str] = field(default_factory=list)  # what `preload` imports from elsewhere
    warm_library: str = ""  # a library of `preload` that is slow to load
    pytest_args: list[str] = field(default_factory=list)
    graft: GraftConfig | None = None

    @classmethod
    def from_json(cls, raw: dict[str, Any]) -> ProjectConfig:
        graft = GraftConfig(**raw["graft"]) if raw["graft"] else None
        return cls(**{**raw, "graft": graft})


@dataclass(frozen=True)
class Job:
    """Build one phase of a task with one patch, and run its tests once for each repeat."""

    phase: Phase
    repeats: list[int]  # their numbers, which are the hash seeds; with none, the job only builds
    build: str  # a key of BUILDS
    build_command: str  # for a build that takes one
    project: ProjectConfig
    origin: str  # the name of the origin's archive in the store, if the tree needs one
    snapshot_is_runtime_wheel: bool  # the origin is the installed wheel
    base: Files  # the task's base/, which lies over the origin
    test_patch_files: Files
    changes: Files  # the solution's or the model's; the base phase needs them for its graft
    script: str | None  # the text of tests/test.sh
    test_files: list[str]  # what runs if there is no script
    protected: list[str]  # files that `changes` has no say over, besides those of the policy
    ignore: list[str]  # ids and paths of tests that are left out
    timeout: float  # in seconds, for one test
    source_paths: list[str] = field(default_factory=list)  # source that is named like tests
    short_timeout: float | None = None  # for one test, once another has hung for all of `timeout`
    starts_short: bool = False  # it holds from the first test on, so a hang proves nothing yet
    limits: PatchLimits = PatchLimits()
    isolation: Isolation = "call"
    calls: int = 0  # how often the script hands over tests with the solution, where that is known
    network: Network = "private"
    compile_jobs: int = 1
    idle_cores: int = 0  # those that no job needs as this one starts
    # The solution's files as they were before it. They count as the installed wheel's own.
    rewound: Files = field(default_factory=dict)
    entered: list[str] = field(default_factory=list)  # as an earlier job has reported them
    packs_rewound: bool = False  # also store the library that a rewound runtime is installed with
    tag: str = ""  # with the next, what `git describe` is to tell the project's build
    commits_since_tag: int = 0
    question: Question = ""  # for the tree's build backend; such a job does nothing else
    warms_up: bool = False  # only get the sandbox ready for a job like this one, and run nothing
    unpatched_wheel: bool = False  # run on the wheel as it was released
    copy_site_packages: bool = False  # run on a copy of site-packages, as the tests write into it

    @property
    def traits(self) -> BuildTraits:
        return BUILDS[self.build]

    @classmethod
    def from_json(cls, raw: dict[str, Any]) -> Job:
        """The job that `dataclasses.asdict` and JSON have turned into `raw`."""
        fields = {**raw, "project": ProjectConfig.from_json(raw["project"])}
        fields["limits"] = PatchLimits(**raw["limits"])
        for name in ("base", "test_patch_files", "changes", "rewound"):
            fields[name] = files_from_json(raw[name])
        return cls(**fields)


def files_from_json(raw: dict[str, Any]) -> Files:
    """The files that JSON has turned into `raw`."""
    return {path: File(*file) if file else None for path, file in raw.items()}
