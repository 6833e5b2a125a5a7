"""Origins in the cache: each is fetched once, and shared by all the tasks that name it."""

from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from .. import cache
from ..harness.job import REGULAR
from ..harness.sources import translate
from ..harness.store import content_name
from .snapshot import write_archive

_NOT_SOURCE = (".pyc", ".so", ".pyd", ".dll", ".dylib", ".a")


def commit_archive(commit: str) -> Path:
    """Where the cache keeps a commit. Its hash alone names it, whichever address it came from."""
    return cache.path("origins", f"{commit}.zip")


def git_origin(url: str, commit: str) -> Path:
    archive = commit_archive(commit)
    with cache.lock(archive.name):
        if not archive.exists():
            from .repository import fetch_commit  # slow to import, and rarely needed

            fetch_commit(url, commit, archive)
    return archive


def wheel_origin(wheel: Path, sha256: str, layout: dict[str, str]) -> Path:
    """The wheel's sources, at their repository paths."""
    archive = cache.path("origins", content_name(".zip", sha256, layout))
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
    to_repository = {place: path for path, place in layout.items()}
    with ZipFile(wheel) as archive:
        for name in sorted(archive.namelist()):
            is_source = not name.endswith(("/", *_NOT_SOURCE)) and ".so." not in name
            if (
                is_source
                and ".." not in name.split("/")
                and (path := translate(name, to_repository))
            ):
                yield path, REGULAR, archive.read(name)
