"""Messages between the host and the harness: a line of JSON, then any file that it announces."""

from __future__ import annotations

import json
from pathlib import Path
from typing import IO, Any

Message = dict[str, Any]


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing

    def send(self, message: Message, file: Path | None = None) -> None:
        if file is None:
            self._outgoing.write(json.dumps(message).encode() + b"\n")
        else:
            with file.open("rb") as source:
                size = source.seek(0, 2)
                source.seek(0)
                self.send({**message, "size": size})
                _copy(source, self._outgoing, size)
        self._outgoing.flush()

    def receive(self) -> Message:
        line = self._incoming.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        message: Message = json.loads(line)
        return message

    def receive_file(self, message: Message, target: Path) -> None:
        with target.open("wb") as sink:
            _copy(self._incoming, sink, message["size"])


def _copy(source: IO[bytes], sink: IO[bytes], size: int) -> None:
    while size:
        block = source.read(min(size, 1 << 20))
        if not block:
            raise EOFError
        sink.write(block)
        size -= len(block)
