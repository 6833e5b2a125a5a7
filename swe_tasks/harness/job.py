"""What the harness is asked to do, as one JSON document."""

from __future__ import annotations

import base64
import stat
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Optional

Phase = Literal["base", "fixed"]
Build = Literal["plain", "overlay", "graft", "command"]

REGULAR, EXECUTABLE, SYMLINK = 0o100644, 0o100755, 0o120000


class File(NamedTuple):
    """A file's content in base64, and its mode as git spells it."""

    encoded: str
    mode: int

    @classmethod
    def of(cls, data: bytes | str, mode: int = REGULAR) -> File:
        raw = data.encode() if isinstance(data, str) else data
        return cls(base64.b64encode(raw).decode(), mode)

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.encoded)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


# By repository path. None stands for a deleted file.
Files = dict[str, Optional[File]]


@dataclass(frozen=True)
class GraftRecipe:
    """How a project's C++ compiles against its wheel. Paths are relative to site-packages."""

    units: str  # matches the repository paths of sources that can be grafted
    library: str
    include: list[str]
    flags: list[str]
    shims: dict[str, str]
    precompile: list[str]
    exports: list[str]
    must_keep: str  # matches the symbols whose loss would break a full build


@dataclass(frozen=True)
class Recipe:
    """What the harness needs to know of one project."""

    layout: dict[str, str] = field(default_factory=dict)  # repository folder -> installed folder
    compiled: str = r"\.(c|cc|cpp|cxx|h|hpp|cu|cuh|pyx|rs)$"  # has no effect until it is built
    import_paths: list[str] = field(default_factory=list)
    preload: str = ""
    warm_modules: list[str] = field(default_factory=list)  # what `preload` imports from elsewhere
    warm_library: str = ""
    pytest_args: list[str] = field(default_factory=list)
    graft: GraftRecipe | None = None


@dataclass(frozen=True)
class Job:
    phase: Phase
    repeats: list[int]  # none: only build
    build: Build
    command: str
    recipe: Recipe
    origin: str  # the name of the origin's archive in the store, if the tree needs one
    on_wheel: bool  # the origin is the installed wheel
    base: Files
    tests: Files
    changes: Files  # the solution's or the model's; the base phase needs them for its graft
    script: str | None
    test_files: list[str]
    protected: list[str]
    ignore: list[str]
    timeout: float
    calls: int = 0  # how often the script hands over tests with the solution, where that is known
    workers: int = 1
    bare: bool = False  # run on the wheel as it was released
    private: bool = False  # run on a copy of site-packages, as the tests write into it

    @classmethod
    def from_json(cls, raw: dict[str, Any]) -> Job:
        graft = raw["recipe"]["graft"]
        recipe = Recipe(**{**raw["recipe"], "graft": graft and GraftRecipe(**graft)})
        layers = {
            layer: {path: file and File(*file) for path, file in raw[layer].items()}
            for layer in ("base", "tests", "changes")
        }
        return cls(**{**raw, **layers, "recipe": recipe})
