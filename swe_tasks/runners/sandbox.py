"""The host's side of a running harness, be it a local process or a container."""

import base64
import contextlib
import io
import re
import select
import socket
import threading
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from functools import cache as remembered
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from pydantic import TypeAdapter

from .. import cache, harness
from ..errors import MachineError
from ..harness.channel import Channel, Message
from ..harness.job import Job
from ..harness.limits import BUILD_SECONDS, COMPILE_SECONDS
from ..harness.records import Report
from .wheels import Say

# The harness arrives on stdin, so that neither an environment nor an image depends on its version.
# The lock on the folder tells it from one that a killed run has left.
BOOTSTRAP = """
import base64, fcntl, io, os, sys, tempfile, zipfile
archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(sys.stdin.buffer.readline())))
folder = os.path.realpath(tempfile.mkdtemp(prefix="swe-tasks-sandbox-"))
fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
archive.extractall(folder + "/code")
sys.path.insert(0, folder + "/code")
from swe_harness.serve import main
main(folder, *sys.argv[1:])
"""
_REPORT = TypeAdapter(Report)


@remembered
def packed_harness() -> bytes:
    """The harness as a zip file in base64, under the name `swe_harness`."""
    folder, packed = Path(harness.__file__).parent, io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for file in sorted(folder.rglob("*.py")):
            member = ZipInfo(f"swe_harness/{file.relative_to(folder).as_posix()}")
            archive.writestr(member, file.read_bytes(), ZIP_DEFLATED)
    return base64.b64encode(packed.getvalue())


@dataclass(frozen=True)
class Order:
    """A job, with what the host needs to see it through."""

    job: Job
    origin: Path | None
    say: Say


class Sandbox(ABC):
    """Does one job at a time. Closing its connection ends it, so it can't outlive us."""

    def __init__(self, connection: socket.socket, incoming: IO[bytes], objects: Path) -> None:
        self._connection = connection
        self._outgoing = connection.makefile("wb")
        self._channel = Channel(incoming, self._outgoing)
        self._objects = objects
        self._unsent = packed_harness() + b"\n"

    @abstractmethod
    def _release(self) -> None:
        """Wait for the harness to go, and remove what is left of it."""

    @abstractmethod
    def _why_lost(self) -> str: ...

    def run(self, order: Order) -> Report:
        job = order.job
        patience = 2 * job.timeout + (BUILD_SECONDS if job.command else 2 * COMPILE_SECONDS)
        try:
            self._outgoing.write(self._unsent)
            self._unsent = b""
            self._channel.send(asdict(job))
            while (message := self._receive(patience))["event"] != "report":
                self._answer(message, order)
        except (EOFError, ConnectionError):
            raise MachineError(self._why_lost()) from None
        return _REPORT.validate_python(message["report"])

    def is_alive(self) -> bool:
        """An idle harness says nothing, unless it has expired."""
        return not select.select([self._connection], [], [], 0)[0]

    def close(self) -> None:
        self._hang_up()
        self._release()
        with contextlib.suppress(OSError):
            self._outgoing.close()
        self._connection.close()

    def _hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def _receive(self, patience: float) -> Message:
        watchdog = threading.Timer(patience, self._hang_up)
        watchdog.daemon = True
        watchdog.start()
        try:
            return self._channel.receive()
        finally:
            watchdog.cancel()

    def _answer(self, message: Message, order: Order) -> None:
        event, name = message["event"], message.get("name", "")
        if event == "progress":
            order.say(message["text"])
        elif event == "error":
            raise MachineError(f"the harness failed: {message['text']}")
        elif not re.fullmatch(r"[0-9a-f]+\.\w+", name):
            raise MachineError(f"the harness sent a message that makes no sense: {event}")
        elif event == "put":
            with cache.creating(self._objects / name) as partial:
                self._channel.receive_file(message, partial)
        else:
            file = (
                order.origin if order.origin and name == order.origin.name else self._objects / name
            )
            self._channel.send({}, file if file.exists() else None)
