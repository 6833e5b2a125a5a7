"""Pin and install a task's own Python, from conda-forge's packages."""

import asyncio
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from swe_tasks import cache, settings
from swe_tasks.errors import MachineError, TaskError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.task.lock import Interpreter
from swe_tasks.task.manifest import MANIFEST

from .commands import without_credentials

if TYPE_CHECKING:
    from rattler import RepoDataRecord

logger = logging.getLogger(__name__)

_SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
_OLDEST_GLIBC = "2.28"
_REMEDY = "Check the network, or name a mirror of conda-forge in SWE_TASKS_CONDA_CHANNEL."


def pin_interpreter(python: str, machine: str) -> Interpreter:
    """The newest build of a Python such as `3.8` or `3.8.20`, with the libraries that it needs."""
    if machine not in _SUBDIRS:
        raise MachineError(f"no Python can be fetched for {machine} processors")
    channel = without_credentials(settings.current().conda_channel)
    file = cache.path("pins", content_hash(".json", python, machine, channel))
    with cache.lock(file.name):
        if cached := cache.read(file, Interpreter):
            return cached
        packages = {}
        version = ""
        for record in _solve(python, machine):
            assert record.sha256 is not None
            packages[f"{record.subdir}/{record.file_name}"] = record.sha256.hex()
            if record.name.normalized == "python":
                version = str(record.version)
        interpreter = Interpreter(version=version, machine=machine, packages=packages)
        cache.write(file, interpreter.model_dump_json())
        return interpreter


def for_machine(interpreter: Interpreter, machine: str) -> Interpreter:
    """The same version of Python for this processor, if the pins were made for another."""
    if interpreter.machine == machine:
        return interpreter
    return pin_interpreter(interpreter.version, machine)


def local_python(interpreter: Interpreter) -> Path:
    """The interpreter's program on this machine. It is installed unless the cache has it."""
    name = content_hash("", interpreter.packages, str(cache.root()))
    folder = cache.path("environments", f"python-{name}")
    with cache.lock(folder.name):
        if not folder.exists():
            with cache.creating(folder) as new:
                install_interpreter(interpreter, new, runs_at=folder)
    return folder / "bin/python"


def install_interpreter(interpreter: Interpreter, folder: Path, *, runs_at: Path | str) -> None:
    """Download the packages, and unpack them into `folder`. None of their code is run."""
    import rattler  # slow to import, and rarely needed
    from rattler.exceptions import InstallerError

    logger.info("installing Python %s", interpreter.version)
    records = [_record(path, sha256) for path, sha256 in interpreter.packages.items()]
    with cache.scratch() as downloads:
        installing = rattler.install(
            records,
            folder,
            cache_dir=downloads,
            platform=rattler.Subdir(_SUBDIRS[interpreter.machine]),
            execute_link_scripts=False,
            show_progress=False,
            alternative_target_prefix=runs_at,
        )
        try:
            asyncio.run(installing)
        except (InstallerError, OSError) as error:
            problem = without_credentials(" ".join(str(error).split()))
            raise MachineError(
                f"could not get Python {interpreter.version}: {problem}", _REMEDY
            ) from None


def _solve(python: str, machine: str) -> "list[RepoDataRecord]":
    import rattler
    from rattler.exceptions import GatewayError, SolverError

    system = [("__unix", "0"), ("__linux", "4.18"), ("__glibc", _OLDEST_GLIBC)]
    build = rattler.BuildString("0")
    virtual_packages = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), build)
        for name, version in system
    ]
    with cache.scratch() as folder:
        solving = rattler.solve(
            [settings.current().conda_channel],
            [f"python {python}.*"],
            gateway=rattler.Gateway(cache_dir=folder),
            platforms=[rattler.Subdir(_SUBDIRS[machine]), "noarch"],
            virtual_packages=virtual_packages,
        )
        try:
            return asyncio.run(solving)
        except SolverError:
            raise TaskError(
                f"there is no Python {python}", "Name a released one.", file=MANIFEST
            ) from None
        except GatewayError as error:
            problem = without_credentials(" ".join(str(error).split()))
            raise MachineError(f"could not look up Python {python}: {problem}", _REMEDY) from None


def _record(path: str, sha256: str) -> "RepoDataRecord":
    """What it takes to install a package such as `linux-64/zlib-1.3-h4a_0.conda`."""
    import rattler

    subdir, filename = path.split("/")
    name, version, build = filename.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = rattler.PackageRecord(
        name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
    )
    channel = rattler.Channel(settings.current().conda_channel).base_url.rstrip("/")
    return rattler.RepoDataRecord(package, filename, f"{channel}/{path}", channel)
