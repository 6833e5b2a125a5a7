"""The host's side of a running harness, be it a local process or a container."""

import base64
import contextlib
import functools
import io
import logging
import marshal
import re
import selectors
import socket
import sys
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from pydantic import TypeAdapter

from swe_tasks import cache, harness
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.channel import HostEnd, SandboxMessage
from swe_tasks.harness.contract.job import Job
from swe_tasks.harness.contract.report import JobReport

from .cancellation import Cancellation
from .wheels import ProgressFn

logger = logging.getLogger(__name__)

# The program that starts a sandbox.
# The harness arrives on stdin, so that neither an environment nor an image depends on its version.
# The lock on the folder tells it from one that a killed run has left.
BOOTSTRAP = """
import base64, fcntl, io, os, sys, tempfile, zipfile
archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(sys.stdin.buffer.readline())))
folder = os.path.realpath(tempfile.mkdtemp(prefix="swe-tasks-sandbox-"))
fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
archive.extractall(folder + "/code")
sys.path.insert(0, folder + "/code")
from swe_harness.entry.serve import main
main(folder, *sys.argv[1:])
"""
_MIN_SILENCE_SECONDS = 1200  # that any harness may stay silent, beyond its tests' timeout
_STORED_FILE_NAME = re.compile(r"[0-9a-f]+\.\w+")  # a content hash, with a suffix
_REPORT = TypeAdapter(JobReport)


@functools.cache
def packed_harness(*, with_bytecode: bool = False) -> bytes:
    """The harness as a zip file in base64, under the name `swe_harness`.

    Our bytecode saves a sandbox from compiling it. Another version of Python ignores that.
    """
    folder = Path(harness.__file__).parent
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for file in sorted(folder.rglob("*.py")):
            path = PurePosixPath("swe_harness", file.relative_to(folder).as_posix())
            archive.writestr(ZipInfo(str(path)), file.read_bytes(), ZIP_DEFLATED)
            if with_bytecode:
                name = f"{path.stem}.{sys.implementation.cache_tag}.pyc"
                archive.writestr(str(path.parent / "__pycache__" / name), _bytecode(file))
    return base64.b64encode(packed.getvalue())


def _bytecode(source: Path) -> bytes:
    """A .pyc file of the kind that Python uses without looking at its source (PEP 552)."""
    code = SourceFileLoader(source.stem, str(source)).get_code(source.stem)
    unchecked = (1).to_bytes(4, "little")
    return MAGIC_NUMBER + unchecked + source_hash(source.read_bytes()) + marshal.dumps(code)


@dataclass(frozen=True)
class JobRequest:
    """A job, with what the host needs to see it through."""

    job: Job
    origin: Path | None  # the archive that the harness may ask for
    progress: ProgressFn
    task_id: str = ""  # for the log
    cancellation: Cancellation = field(default_factory=Cancellation)

    def on_copy_of_site_packages(self) -> "JobRequest":
        """The same request, for tests that write into an installed package."""
        return replace(self, job=replace(self.job, copy_site_packages=True))

    def warming_up(self) -> "JobRequest":
        """The request that gets a sandbox ready for one like this. It holds nothing of a patch."""
        job = replace(self.job, changes={}, repeats=[], warms_up=True)
        return JobRequest(job, self.origin, lambda text: None, self.task_id)

    def __str__(self) -> str:
        owner = f" of {self.task_id}" if self.task_id else ""
        return f"the {self.job.phase} job{owner} (repeats {self.job.repeats})"


class Sandbox(ABC):
    """A running harness, which does one job at a time.

    It ends when its connection closes, so it can't outlive us. Its `str` names it in the log.
    """

    def __init__(self, connection: socket.socket, incoming: IO[bytes], objects: Path) -> None:
        """`incoming` reads the harness's stdout. `objects` is the folder for what it stores."""
        self._connection = connection
        self._outgoing = connection.makefile("wb")
        self._channel = HostEnd(incoming, self._outgoing)
        self._objects = objects
        self._unsent_harness = packed_harness(with_bytecode=True) + b"\n"  # for the first job

    @abstractmethod
    def _release(self) -> None:
        """Wait for the harness to go, and remove what is left of it."""

    @abstractmethod
    def _why_lost(self) -> str:
        """The error message for a harness that has ended in the middle of a job."""

    def run(self, request: JobRequest) -> JobReport:
        """Send the job, and answer the harness's messages until it sends the report."""
        job = request.job
        silence_limit = 5 * job.timeout + max(job.traits.budget_seconds, _MIN_SILENCE_SECONDS)
        try:
            with request.cancellation.stopping_with(self._hang_up):
                self._outgoing.write(self._unsent_harness)
                self._unsent_harness = b""
                self._channel.send_job(job)
                message = self._receive(silence_limit)
                while message["event"] != "report":
                    self._answer(message, request)
                    message = self._receive(silence_limit)
        except (EOFError, ConnectionError):
            raise MachineError(self._why_lost()) from None
        return _REPORT.validate_python(message["report"])

    def is_alive(self) -> bool:
        """Whether an idle harness is still there. It sends nothing, so any input is its end."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._connection, selectors.EVENT_READ)
            return not selector.select(timeout=0)

    def close(self) -> None:
        """End the harness, also in the middle of a job."""
        self._hang_up()
        self._release()
        with contextlib.suppress(OSError):
            self._outgoing.close()
        self._connection.close()

    def _hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def _receive(self, seconds: float) -> SandboxMessage:
        """Wait for a message. After `seconds` without one, hang up, which raises `EOFError`."""
        watchdog = threading.Timer(seconds, self._hang_up)
        watchdog.daemon = True
        watchdog.start()
        try:
            return self._channel.receive()
        finally:
            watchdog.cancel()

    def _answer(self, message: SandboxMessage, request: JobRequest) -> None:
        """Act on any message but a report."""
        if message["event"] == "progress":
            request.progress(message["text"])
        elif message["event"] == "get":
            self._channel.answer_with_file(self._find_file(_checked(message["name"]), request))
        elif message["event"] == "put":
            file = self._objects / _checked(message["name"])
            with cache.creating(file) as partial:
                self._channel.receive_file(message, partial)
            cache.seal(file)
        elif message["event"] == "machine-fault":
            raise MachineError(f"the harness failed: {message['text']}")
        elif message["event"] == "internal-fault":
            raise _harness_bug(message["traceback"])
        else:
            raise MachineError(
                f"the harness sent a message that makes no sense: {message['event']}"
            )

    def _find_file(self, name: str, request: JobRequest) -> Path | None:
        """The file that the harness asks for: the job's origin, or one that was stored before.

        A stored file that has changed since counts as absent, so the harness makes it again.
        """
        if request.origin and name == request.origin.name:
            return request.origin if request.origin.exists() else None
        file = self._objects / name
        if not cache.is_sealed(file):
            return None
        cache.note_use(cache.seal_file(file))
        return file


def last_line(text: str) -> str:
    """The last line that is not blank. In a traceback, it says what was raised."""
    return text.strip().rpartition("\n")[2]


def _checked(name: str) -> str:
    """`name`, if a stored file may have it. Another could lead out of the cache's folder."""
    if not _STORED_FILE_NAME.fullmatch(name):
        raise MachineError(f"the harness named a file that makes no sense: {name!r}")
    return name


def _harness_bug(traceback: str) -> MachineError:
    """The error for an exception that the harness did not expect."""
    logger.debug("the harness has a bug:\n%s", traceback.rstrip())
    return MachineError(
        f"swe-tasks has a bug in its harness: {last_line(traceback)}",
        "Run it again with --debug for the traceback, and please report that.",
    )
