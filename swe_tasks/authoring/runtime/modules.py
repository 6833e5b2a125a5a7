"""Which modules a tree imports and holds, and which package supplies a module."""

import re
from collections.abc import Iterable

from packaging.utils import canonicalize_name

from swe_tasks.task.snapshot import Snapshot

from .requirements_files import read_text

_IMPORT = re.compile(
    r"""(?:^[ \t]*(?:from (?=[\w.]+ import )|import (?=[\w.]+(?:$|,|\s+(?:as |#|$))))"""
    r"""|importorskip\(\s*["'])(\w+)""",
    re.MULTILINE,
)
_SUBMODULE = re.compile(r"^\s*path\s*=\s*(.*?)\s*$", re.MULTILINE)
# The well-known packages whose names don't follow from their modules'.
_PACKAGES = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "git": "gitpython",
    "jwt": "pyjwt",
    "multipart": "python-multipart",
    "OpenSSL": "pyopenssl",
    "PIL": "pillow",
    "pkg_resources": "setuptools",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "socks": "pysocks",
    "yaml": "pyyaml",
}


def imported_by(snapshot: Snapshot, paths: Iterable[str]) -> set[str]:
    """The top-level modules that these files import."""
    modules: set[str] = set()
    for path in paths:
        if path.endswith(".py"):
            modules.update(_IMPORT.findall(read_text(snapshot, path)))
    return modules


def absent_submodules(snapshot: Snapshot) -> list[str]:
    """The folders of the submodules that could not be had."""
    folders = _SUBMODULE.findall(read_text(snapshot, ".gitmodules"))
    paths = snapshot.paths
    return [name for name in folders if not any(path.startswith(f"{name}/") for path in paths)]


def held_by(snapshot: Snapshot) -> set[str]:
    """Every name that may be a top-level module of the tree, with some folder on `sys.path`."""
    paths = snapshot.paths
    # A submodule is the project's own, even if it could not be had.
    names = {folder.rpartition("/")[2] for folder in absent_submodules(snapshot)}
    for path in paths:
        parts = path.removesuffix("/__init__.py").split("/")
        folder = "/".join(parts[:-1])
        if path.endswith((".py", ".pyx")) and f"{folder}/__init__.py" not in paths:
            names.update((parts[0], parts[-1].partition(".")[0]))
    return names


def usual_package(module: str) -> str:
    """The package that supplies a module, where the project names none."""
    return _PACKAGES.get(module) or canonicalize_name(module)


def provides_module(package: str, module: str) -> bool:
    """Whether a package is likely to hold a module, as python-dateutil holds dateutil."""
    likely = {package, package.removeprefix("python-"), package.removeprefix("py")}
    return package == usual_package(module) or canonicalize_name(module) in likely
