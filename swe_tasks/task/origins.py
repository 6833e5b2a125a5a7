"""Origins in the cache: each is fetched once, and shared by all the tasks that name it."""

from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from swe_tasks import cache
from swe_tasks.harness.contract.files import REGULAR
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.harness.contract.paths import translate_path

from .snapshot import write_archive

_COMPILED_SUFFIXES = (".pyc", ".so", ".pyd", ".dll", ".dylib", ".a")


def commit_archive(commit: str) -> Path:
    """Where the cache keeps a commit. Its hash alone names it, whichever address it came from."""
    return cache.path("origins", f"{commit}.zip")


def git_origin(url: str, commit: str) -> Path:
    """The archive of a commit. It is fetched from `url` unless the cache has it."""
    archive = commit_archive(commit)
    with cache.lock(archive.name):
        if not archive.exists():
            from .git import fetch_commit  # slow to import, and rarely needed

            fetch_commit(url, commit, archive)
    return archive


def wheel_origin(wheel: Path, sha256: str, layout: dict[str, str]) -> Path:
    """The archive of the wheel's sources, at their repository paths."""
    archive = cache.path("origins", content_hash(".zip", sha256, layout))
    with cache.lock(archive.name):
        if not archive.exists():
            with cache.creating(archive) as partial:
                write_archive(partial, _sources(wheel, layout))
    return archive


def top_level(wheel: Path) -> list[str]:
    """The packages and modules that a wheel installs."""
    with ZipFile(wheel) as archive:
        names = {name.split("/")[0] for name in archive.namelist()}
    return sorted(name for name in names if name.removesuffix(".py").isidentifier())


def _sources(wheel: Path, layout: dict[str, str]) -> Iterator[tuple[str, int, bytes]]:
    """The repository path, mode and content of each source file that `layout` has a place for."""
    to_repository = {installed: path for path, installed in layout.items()}
    with ZipFile(wheel) as archive:
        for name in sorted(archive.namelist()):
            if not _is_source(name):
                continue
            path = translate_path(name, to_repository)
            if path:
                yield path, REGULAR, archive.read(name)


def _is_source(member: str) -> bool:
    """Whether a wheel's member is a file that is not compiled, and stays inside the tree."""
    is_folder = member.endswith("/")
    is_compiled = member.endswith(_COMPILED_SUFFIXES) or ".so." in member
    return not is_folder and not is_compiled and ".." not in member.split("/")
