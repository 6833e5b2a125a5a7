"""Files that outlive a job: origins, objects and libraries, each named after its content."""

from __future__ import annotations

import hashlib
import json
import shutil
import threading
from pathlib import Path

from .channel import Channel


def content_name(suffix: str, *inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:32] + suffix


class Store:
    """A folder, with nobody behind it. This is what an exported image has."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    def get(self, name: str) -> Path | None:
        path = self.folder / name
        return path if path.exists() else None

    def put(self, name: str, source: Path) -> Path:
        # Phases with the same objects link the same library, side by side.
        partial = self.folder / f"{name}.{threading.get_ident()}.partial"
        shutil.move(source, partial)
        return partial.replace(self.folder / name)

    def say(self, progress: str) -> None:
        """Tell whoever waits what is going on."""


class HostStore(Store):
    """A folder backed by the host's cache, so that a sandbox needs no mount."""

    def __init__(self, folder: Path, channel: Channel) -> None:
        super().__init__(folder)
        self._channel = channel
        self._turn = threading.Lock()

    def get(self, name: str) -> Path | None:
        with self._turn:
            if not super().get(name):
                self._channel.send({"event": "get", "name": name})
                answer = self._channel.receive()
                if "size" in answer:
                    self._channel.receive_file(answer, self.folder / name)
            return super().get(name)

    def put(self, name: str, source: Path) -> Path:
        with self._turn:
            self._channel.send({"event": "put", "name": name}, source)
            return super().put(name, source)

    def say(self, progress: str) -> None:
        with self._turn:
            self._channel.send({"event": "progress", "text": progress})
