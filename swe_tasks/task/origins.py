"""Origins in the cache: each is fetched once, and shared by all the tasks that name it."""

from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from swe_tasks import cache
from swe_tasks.harness.contract.files import REGULAR, member_mode
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.harness.contract.paths import translate_path

from .snapshot import write_archive

_COMPILED_SUFFIXES = (".pyc", ".so", ".pyd", ".dll", ".dylib", ".a")
_EMPTY_ARCHIVE_BYTES = 22


def commit_archive(commit: str) -> Path:
    """Where the cache keeps a commit. Its hash alone names it, whichever address it came from.

    A damaged archive is removed first, so one that exists is whole.
    """
    return _without_damage(cache.path("origins", f"{commit}.zip"))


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
    return _derived_archive([sha256, layout, _COMPILED_SUFFIXES], _sources(wheel, layout))


def origin_without(archive: Path, paths: list[str]) -> Path:
    """An archive with the files of another, except `paths`."""
    return _derived_archive([archive.name, paths], _members_except(archive, set(paths)))


def top_level(wheel: Path) -> list[str]:
    """The packages and modules that a wheel installs."""
    with ZipFile(wheel) as archive:
        names = {name.split("/")[0] for name in archive.namelist()}
    return sorted(name for name in names if name.removesuffix(".py").isidentifier())


def _derived_archive(inputs: list[object], files: Iterator[tuple[str, int, bytes]]) -> Path:
    """The archive that `inputs` stand for. `files` are read only if it has to be written."""
    archive = _without_damage(cache.path("origins", content_hash(".zip", *inputs)))
    with cache.lock(archive.name):
        if not archive.exists():
            with cache.creating(archive) as partial:
                write_archive(partial, files)
            cache.seal(archive)
    return archive


def _without_damage(archive: Path) -> Path:
    """`archive`, once any damaged file of that name is gone."""
    if archive.exists() and not cache.is_whole(archive, _is_readable):
        with cache.lock(archive.name):
            if not cache.is_whole(archive, _is_readable):  # another run may have mended it
                archive.unlink(missing_ok=True)
    return archive


def _is_readable(archive: Path) -> bool:
    try:
        with ZipFile(archive) as opened:
            members = opened.infolist()
            # An archive that is cut short opens as the last zip file among its members.
            is_outermost = members[0].header_offset == 0 if members else _is_empty(archive)
            return is_outermost and opened.testzip() is None
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError):
        return False


def _is_empty(archive: Path) -> bool:
    return archive.stat().st_size == _EMPTY_ARCHIVE_BYTES


def _members_except(archive: Path, paths: set[str]) -> Iterator[tuple[str, int, bytes]]:
    with ZipFile(archive) as opened:
        for path in sorted(set(opened.namelist()) - paths):
            yield path, member_mode(opened.getinfo(path)), opened.read(path)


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
