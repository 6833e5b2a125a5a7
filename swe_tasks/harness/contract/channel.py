"""The messages between the host and a sandbox, and the two ends that exchange them.

The host sends a `Job`. The sandbox sends any number of `Progress`, `GetFile` and `PutFile`, and
ends the job with `Report`, `MachineFault` or `InternalFault`. Only `GetFile` gets an answer.

Each message is a line of JSON. A file's bytes follow the message that gives their size.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, Literal, TypedDict, Union

from .job import Job

Message = dict[str, Any]

_BLOCK_BYTES = 1 << 20


class Progress(TypedDict):
    """What the sandbox is busy with, for the user."""

    event: Literal["progress"]
    text: str


class GetFile(TypedDict):
    """Asks for a file of the host's cache. The host answers with `FileAnswer`."""

    event: Literal["get"]
    name: str


class PutFile(TypedDict):
    """Hands the host a file for its cache."""

    event: Literal["put"]
    name: str
    size: int


class Report(TypedDict):
    """The job is done, and the sandbox waits for the next."""

    event: Literal["report"]
    report: dict[str, Any]  # a `JobReport`, which the host validates


class MachineFault(TypedDict):
    """The machine has failed, and the sandbox ends."""

    event: Literal["machine-fault"]
    text: str


class InternalFault(TypedDict):
    """The harness has a bug, and the sandbox ends."""

    event: Literal["internal-fault"]
    traceback: str


SandboxMessage = Union[Progress, GetFile, PutFile, Report, MachineFault, InternalFault]


class FileAnswer(TypedDict):
    """The host's answer to `GetFile`."""

    size: int | None  # None if the host has no such file


class _End:
    """Reads and writes lines and files. Reading raises `EOFError` once the other end has gone."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing

    def _write_line(self, message: Mapping[str, object]) -> None:
        self._outgoing.write(json.dumps(message).encode() + b"\n")
        self._outgoing.flush()

    def _read_line(self) -> Any:
        line = self._incoming.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        return json.loads(line)

    def _write_file(self, source: IO[bytes], size: int) -> None:
        _copy(source, self._outgoing, size)
        self._outgoing.flush()

    def _read_file(self, target: Path, size: int) -> None:
        with target.open("wb") as sink:
            _copy(self._incoming, sink, size)


class HostEnd(_End):
    """The host's end of the channel."""

    def send_job(self, job: Job) -> None:
        self._write_line(asdict(job))

    def receive(self) -> SandboxMessage:
        message: SandboxMessage = self._read_line()
        return message

    def receive_file(self, message: PutFile, target: Path) -> None:
        """Write the file that follows `message` to `target`."""
        self._read_file(target, message["size"])

    def answer_with_file(self, file: Path | None) -> None:
        """Answer a `GetFile` with `file`, or with None if there is no such file."""
        if file is None:
            self._write_line(FileAnswer(size=None))
            return
        with file.open("rb") as source:
            size = _size_of(source)
            self._write_line(FileAnswer(size=size))
            self._write_file(source, size)


class SandboxEnd(_End):
    """The sandbox's end of the channel. Threads must take turns at it."""

    def receive_job(self) -> Job:
        return Job.from_json(self._read_line())

    def send(self, message: Progress | Report | MachineFault | InternalFault) -> None:
        self._write_line(message)

    def get_file(self, name: str, target: Path) -> None:
        """Fetch the host's file `name` to `target`. If the host has none, write nothing."""
        self._write_line(GetFile(event="get", name=name))
        answer: FileAnswer = self._read_line()
        if answer["size"] is not None:
            self._read_file(target, answer["size"])

    def put_file(self, name: str, file: Path) -> None:
        """Give the host a copy of `file`, to keep as `name`."""
        with file.open("rb") as source:
            size = _size_of(source)
            self._write_line(PutFile(event="put", name=name, size=size))
            self._write_file(source, size)


def _size_of(file: IO[bytes]) -> int:
    """The size of an open file. Its path may lead to another file by now."""
    return os.fstat(file.fileno()).st_size


def _copy(source: IO[bytes], sink: IO[bytes], size: int) -> None:
    """Copy exactly `size` bytes, and raise `EOFError` if `source` has fewer."""
    left = size
    while left:
        block = source.read(min(left, _BLOCK_BYTES))
        if not block:
            raise EOFError
        sink.write(block)
        left -= len(block)
