"""A container that runs the harness: no network, no mounts, limits, and no life without us."""

import contextlib
import io
import os
import socket
import struct
import time
from typing import IO, Any

from docker.types import DeviceRequest, HostConfig, LogConfig

from docker import DockerClient
from swe_tasks import settings
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.paths import SUPERVISOR
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.sandbox import BOOTSTRAP, Sandbox, last_line

from .engine import ENGINE_ERRORS, LABEL

_OWNER_LABEL = f"{LABEL}.owner"  # its value is HOST:PID of the process that made the container
_ABANDONED_SECONDS = 600  # after which a container that never started is nobody's

_FRAME_HEADER = struct.Struct(">BxxxL")  # the stream's number, and the size of what follows
_STDOUT = 1
_KEPT_STDERR_BYTES = 4000


class Container(Sandbox):
    """The harness in a new container, to whose stdin and stdout we are attached."""

    def __init__(self, client: DockerClient, image: str, environment: Environment) -> None:
        self._client = client
        # The harness is process 1, which no test can kill. It ends when its stdin closes.
        created = client.api.create_container(
            image,
            ["-I", "-c", BOOTSTRAP, "/tmp", "/dev/shm"],
            entrypoint=[SUPERVISOR],
            user="65534:65534",
            environment={"TMPDIR": "/work"},
            stdin_open=True,
            labels=labels("sandbox"),
            host_config=host_config(client, environment.device, read_only=True),
            use_config_proxy=False,
        )
        self._id: str = created["Id"]
        self.warnings: list[str] = created.get("Warnings") or []  # such as of a discarded limit
        try:
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            self._attachment: Any = client.api.attach_socket(self._id, streams)
            client.api.start(self._id)
        except BaseException:
            remove_container(client, self._id)
            raise
        # Docker's client may wrap the socket, and gives it the timeout of a request.
        connection = getattr(self._attachment, "_sock", self._attachment)
        connection.settimeout(None)
        self._output = _OutputReader(connection.makefile("rb"))
        super().__init__(connection, io.BufferedReader(self._output), environment.objects)

    def __str__(self) -> str:
        return f"container {self._id[:12]}"

    def _release(self) -> None:
        remove_container(self._client, self._id)
        self._attachment.close()

    def _why_lost(self) -> str:
        stderr = self._output.stderr.decode(errors="replace")
        detail = last_line(stderr) or "it was killed, or the engine went away"
        return (
            f"the container ended early ({detail}). "
            "Check the engine and the memory limit (SWE_TASKS_MEMORY), then run again."
        )


def remove_container(client: DockerClient, id: str) -> None:
    """Remove a container, and wait until it has gone. The engine may be removing it too."""
    with contextlib.suppress(*ENGINE_ERRORS):
        client.api.remove_container(id, force=True)
    with contextlib.suppress(*ENGINE_ERRORS):
        client.api.wait(id, timeout=10, condition="removed")


def labels(purpose: str) -> dict[str, str]:
    """The labels by which `sweep_containers` knows a container and its owner."""
    return {LABEL: purpose, _OWNER_LABEL: f"{socket.gethostname()}:{os.getpid()}"}


def host_config(client: DockerClient, device: str, *, read_only: bool) -> HostConfig:
    """All that a container may and may not do."""
    memory = memory_limit()
    tmpfs_options = f"exec,mode=1777,size={memory}"
    device_requests = []
    if device == "cuda":
        device_requests.append(DeviceRequest(count=-1, capabilities=[["gpu"]]))  # every GPU
    return client.api.create_host_config(
        auto_remove=True,
        network_mode="none",
        read_only=read_only,
        tmpfs={"/work": tmpfs_options, "/tmp": tmpfs_options} if read_only else None,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        mem_limit=memory,
        memswap_limit=memory,
        pids_limit=2048,
        shm_size="1g",
        log_config=LogConfig(type="none"),
        device_requests=device_requests,
    )


def memory_limit() -> int:
    """A container's memory in bytes. Raise if the setting is no size."""
    size = settings.current().container_bytes
    if size is None:
        raise MachineError(
            f"SWE_TASKS_MEMORY is {settings.current().container_memory!r}, which is no size",
            "Give one such as 8g, 1.5GiB or 500m.",
        )
    return size


class _OutputReader(io.RawIOBase):
    """Reads a container's stdout, and keeps the end of its stderr.

    The engine sends both in one stream, as frames that each have a header.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._left_in_frame = 0
        self.stderr = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self._left_in_frame == 0:
            header = self._stream.read(_FRAME_HEADER.size)
            if len(header) < _FRAME_HEADER.size:
                return 0
            stream_number, size = _FRAME_HEADER.unpack(header)
            if stream_number == _STDOUT:
                self._left_in_frame = size
            else:
                self.stderr = (self.stderr + self._stream.read(size))[-_KEPT_STDERR_BYTES:]
        block = self._stream.read(min(self._left_in_frame, len(buffer)))
        self._left_in_frame -= len(block)
        buffer[: len(block)] = block
        return len(block)


def sweep_containers(client: DockerClient) -> None:
    """Remove containers whose run was killed between creating and starting them."""
    unstarted = client.api.containers(all=True, filters={"label": LABEL, "status": "created"})
    for container in unstarted:
        is_old = time.time() - container["Created"] > _ABANDONED_SECONDS
        if is_old or _has_ended(container["Labels"].get(_OWNER_LABEL, "")):
            with contextlib.suppress(*ENGINE_ERRORS):
                client.api.remove_container(container["Id"])


def _has_ended(owner: str) -> bool:
    """Whether a container's owner is known to have ended. Only one on this host can be."""
    host, _, pid = owner.rpartition(":")
    if host != socket.gethostname() or not os.path.isdir("/proc"):
        return False
    return not os.path.exists(f"/proc/{pid}")
