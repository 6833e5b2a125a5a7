"""Files that outlive a job: origins, objects and libraries, each named after its content."""

from __future__ import annotations

import os
import shutil
import threading
from pathlib import Path

from ..contract.channel import Progress, SandboxEnd


class Store:
    """A folder of such files. An exported script, which has no host, uses it as it is."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    def get(self, name: str) -> Path | None:
        """The stored file `name`, if there is one."""
        path = self.folder / name
        return path if path.exists() else None

    def put(self, name: str, source: Path) -> Path:
        """Move `source` into the store as `name`, and return its new path."""
        # Threads and processes may put the same file side by side.
        partial = self.folder / f"{name}.{os.urandom(8).hex()}.partial"
        try:
            shutil.move(source, partial)
            return partial.replace(self.folder / name)
        finally:
            partial.unlink(missing_ok=True)

    def progress(self, text: str) -> None:
        """Tell whoever waits what is going on."""


class HostStore(Store):
    """A folder backed by the host's cache, so that a sandbox needs no mount."""

    def __init__(self, folder: Path, channel: SandboxEnd) -> None:
        super().__init__(folder)
        self._channel = channel
        self._lock = threading.Lock()  # compiles run side by side, and share the channel

    def get(self, name: str) -> Path | None:
        with self._lock:
            if not super().get(name):
                self._channel.get_file(name, self.folder / name)
            return super().get(name)

    def put(self, name: str, source: Path) -> Path:
        with self._lock:
            self._channel.put_file(name, source)
            return super().put(name, source)

    def progress(self, text: str) -> None:
        with self._lock:
            self._channel.send(Progress(event="progress", text=text))
