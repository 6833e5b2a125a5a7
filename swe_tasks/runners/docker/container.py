"""A container that runs the harness: no network, no mounts, limits, and no life without us."""

import contextlib
import io
import os
import socket
import struct
import time
from typing import IO, Any

from docker.types import DeviceRequest, LogConfig

from docker import DockerClient

from ..runner import Environment
from ..sandbox import BOOTSTRAP, Sandbox
from .engine import ENGINE_ERRORS, LABEL

_STDOUT = 1
_OWNER = f"{LABEL}.owner"


class Container(Sandbox):
    def __init__(self, client: DockerClient, image: str, environment: Environment) -> None:
        self._client = client
        memory = os.environ.get("SWE_TASKS_MEMORY", "8g")
        scratch = f"exec,mode=1777,size={memory}"
        wants_gpu = environment.device == "cuda"
        host = client.api.create_host_config(
            auto_remove=True,
            network_mode="none",
            read_only=True,
            tmpfs={"/work": scratch, "/tmp": scratch},
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=memory,
            memswap_limit=memory,
            pids_limit=2048,
            shm_size="1g",
            log_config=LogConfig(type="none"),
            device_requests=[DeviceRequest(count=-1, capabilities=[["gpu"]])] * wants_gpu,
        )
        # The harness is process 1, which no test can kill. It ends when its stdin closes.
        self._id = client.api.create_container(
            image,
            ["-I", "-c", BOOTSTRAP, "/tmp", "/dev/shm"],
            entrypoint=["/opt/runtime/bin/python"],
            user="65534:65534",
            environment={"TMPDIR": "/work"},
            stdin_open=True,
            labels={LABEL: "sandbox", _OWNER: f"{socket.gethostname()}:{os.getpid()}"},
            host_config=host,
            use_config_proxy=False,
        )["Id"]
        try:
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            self._attachment: Any = client.api.attach_socket(self._id, streams)
            client.api.start(self._id)
        except BaseException:
            self._remove()
            raise
        connection = getattr(self._attachment, "_sock", self._attachment)
        connection.settimeout(None)
        self._frames = _Frames(connection.makefile("rb"))
        super().__init__(connection, io.BufferedReader(self._frames), environment.objects)

    def _release(self) -> None:
        self._remove()
        self._attachment.close()

    def _remove(self) -> None:
        """Return once it has gone, whether we or the engine's own removal got there first."""
        with contextlib.suppress(*ENGINE_ERRORS):
            self._client.api.remove_container(self._id, force=True)
        with contextlib.suppress(*ENGINE_ERRORS):
            self._client.api.wait(self._id, timeout=10, condition="removed")

    def _why_lost(self) -> str:
        said = self._frames.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return (
            f"the container ended early ({said or 'it was killed, or the engine went away'}). "
            "Check the engine and the memory limit (SWE_TASKS_MEMORY), then run again."
        )


class _Frames(io.RawIOBase):
    """A container's stdout, from the stream in which the engine interleaves it with stderr."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._left = 0
        self.stderr = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._left:
            header = self._stream.read(8)
            if len(header) < 8:
                return 0
            kind, size = struct.unpack(">BxxxL", header)
            if kind == _STDOUT:
                self._left = size
            else:
                self.stderr = (self.stderr + self._stream.read(size))[-4000:]
        block = self._stream.read(min(self._left, len(buffer)))
        self._left -= len(block)
        buffer[: len(block)] = block
        return len(block)


def sweep_containers(client: DockerClient) -> None:
    """Remove containers whose run was killed between creating and starting them."""
    for row in client.api.containers(all=True, filters={"label": LABEL, "status": "created"}):
        host, _, pid = row["Labels"].get(_OWNER, "").rpartition(":")
        is_local = host == socket.gethostname() and os.path.isdir("/proc")
        if (is_local and not os.path.exists(f"/proc/{pid}")) or time.time() - row["Created"] > 600:
            with contextlib.suppress(*ENGINE_ERRORS):
                client.api.remove_container(row["Id"])
