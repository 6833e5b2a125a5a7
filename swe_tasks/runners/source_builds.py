"""Turn a dependency's source distribution into a wheel: in a sandbox, and once."""

import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from packaging.utils import parse_wheel_filename
from pydantic import BaseModel

from swe_tasks import cache
from swe_tasks.errors import MachineError, TaskError
from swe_tasks.harness.contract.backend import build_system
from swe_tasks.harness.contract.files import EXECUTABLE, REGULAR
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.harness.contract.job import Job
from swe_tasks.harness.contract.report import JobReport
from swe_tasks.task.lock import Interpreter, Pin, Resolution
from swe_tasks.task.manifest import MANIFEST
from swe_tasks.task.snapshot import Snapshot, write_archive
from swe_tasks.text import gist

from .backend import BackendError, build_wheel, describe, tree_job, valid_requirements
from .environment import Environment
from .index_files import fetch_file
from .pins import SourceFacts, locate_source, resolve
from .sandbox import JobRequest
from .terms import Terms
from .wheels import ProgressFn, Wheel

_MAX_UNPACKED_BYTES = 1 << 30


class _Built(BaseModel):
    """The cache's note of a wheel that it holds."""

    wheel: Wheel


class SourceError(TaskError):
    """A dependency has no wheel, and its source does not build."""

    def __init__(self, name: str, version: str, problem: str) -> None:
        super().__init__(
            f"{name} {version} has no wheel, and its source does not build: {problem}",
            "Require another release, or name another `python`.",
            file=MANIFEST,
        )


@dataclass(frozen=True)
class SourceBuilder:
    """Works on source distributions with these two functions of a runner."""

    environment: Callable[[Resolution], Environment]
    run: Callable[[Environment, JobRequest], JobReport]

    def read(self, source: Wheel, terms: Terms, interpreter: Interpreter | None) -> SourceFacts:
        """Ask a downloaded source distribution what it needs, to build and to run."""
        tree = _unpacked(source)
        terms = replace(terms, provided=())

        def pins(requirements: list[str]) -> Resolution:
            return resolve(requirements, [], terms, interpreter, self.read)

        def run(requirements: list[str], job: Job) -> JobReport:
            request = JobRequest(job, tree, lambda text: None, source.name)
            return self.run(self.environment(pins(requirements)), request)

        pyproject = Snapshot(tree, {}).get("pyproject.toml")
        system = build_system(pyproject.data if pyproject else b"", has_setup_py=True)
        try:
            description = describe(run, tree_job(tree), valid_requirements(system.requires))
        except BackendError as error:
            raise SourceError(source.name, source.version, gist(error.log)) from None
        return SourceFacts(description.requires, pins(description.build_requires).pins)

    def wheel(self, pin: Pin, interpreter: Interpreter | None, progress: ProgressFn) -> Wheel:
        """The wheel of a pin that has only a source. It is built unless the cache has it."""
        assert pin.source is not None
        tools = Resolution(requirements=[], pins=pin.source.built_with, interpreter=interpreter)
        environment = self.environment(tools)
        note = cache.path("pins", content_hash(".json", pin.source.sha256, environment.key))
        with cache.lock(note.name):
            built = cache.read(note, _Built)
            if not (built and built.wheel.is_cached()):
                progress(f"building {pin.name} {pin.version} from its source")
                built = _Built(wheel=self._build(pin, environment, progress))
                cache.write(note, built.model_dump_json())
        return built.wheel

    def _build(self, pin: Pin, environment: Environment, progress: ProgressFn) -> Wheel:
        tree = _unpacked(_downloaded(pin))

        def run(requirements: list[str], job: Job) -> JobReport:
            return self.run(environment, JobRequest(job, tree, progress, pin.name))

        try:
            answer = build_wheel(run, tree_job(tree), [])
            _, version, *_ = parse_wheel_filename(answer.wheel)
        except BackendError as error:
            raise SourceError(pin.name, pin.version, gist(error.log)) from None
        except ValueError as error:
            raise SourceError(pin.name, pin.version, str(error)) from None
        with cache.scratch() as folder:
            file = folder / Path(answer.wheel).name
            file.write_bytes((environment.objects / Path(answer.stored_as).name).read_bytes())
            return fetch_file(pin.name, str(version), str(file))


def _downloaded(pin: Pin) -> Wheel:
    assert pin.source is not None
    file = Wheel(pin.name, pin.version, pin.source.filename, pin.source.sha256)
    if not file.is_cached() and fetch_file(pin.name, pin.version, locate_source(pin)) != file:
        raise MachineError(
            f"could not download {pin.name} {pin.version}",
            "The index serves another file than the one that is pinned. Use another index.",
        )
    return file


def _unpacked(source: Wheel) -> Path:
    """An origin's archive with the files of a source distribution."""
    archive = cache.path("origins", f"{source.sha256}.zip")
    with cache.lock(archive.name):
        if not cache.is_sealed(archive):
            try:
                with cache.creating(archive) as partial:
                    write_archive(partial, _tree_files(source.path))
            except (tarfile.TarError, zipfile.BadZipFile, EOFError, ValueError) as error:
                raise SourceError(source.name, source.version, str(error)) from None
            cache.seal(archive)
    return archive


def _tree_files(file: Path) -> Iterator[tuple[str, int, bytes]]:
    """The path, mode and content of each file under the archive's one folder."""
    seen = set()
    total = 0
    for name, mode, size, read in _members(file):
        total += size
        if total > _MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to more than 1 GB")
        parts = PurePosixPath(name).parts[1:]
        if parts and parts not in seen and ".." not in parts and ".git" not in parts:
            seen.add(parts)
            yield "/".join(parts), EXECUTABLE if mode & stat.S_IXUSR else REGULAR, read()


def _members(file: Path) -> Iterator[tuple[str, int, int, Callable[[], bytes]]]:
    """The name, mode and size of each regular file, and a way to read it."""
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    mode = info.external_attr >> 16
                    yield info.filename, mode, info.file_size, zipped.open(info).read
        return
    with tarfile.open(file) as archive:
        for member in archive:
            content = archive.extractfile(member) if member.isfile() else None
            if content:
                yield member.name, member.mode, member.size, content.read
