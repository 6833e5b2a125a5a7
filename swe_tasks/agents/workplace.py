"""The container in which an agent's commands run: a task's image, with no network."""

import contextlib
import io
import json
import math
import tarfile
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from swe_tasks.errors import MachineError
from swe_tasks.export.exported_task import ExportedTask
from swe_tasks.export.git_objects import clean_patch
from swe_tasks.export.images import ensure_image
from swe_tasks.export.layers import add_file
from swe_tasks.export.scripts import program
from swe_tasks.harness.contract.files import File
from swe_tasks.harness.contract.job import files_from_json
from swe_tasks.harness.contract.paths import IMAGE_DATA_DIR, SUPERVISOR, TESTBED
from swe_tasks.runners.docker import DockerRunner
from swe_tasks.runners.docker.container import host_config, labels, remove_container
from swe_tasks.runners.docker.engine import talking_to_engine
from swe_tasks.runners.sandbox import last_line

EVERYDAY_TOOLS = ("patch", "rg", "ps", "gdb")

# As process 1, bash also collects orphans. It ends when its stdin closes, so it can't outlive us.
_STAY_ALIVE = "while read -r _; do :; done"
# With one stream for both kinds of output, their order is kept.
_IN_CHECKOUT = f'exec 2>&1; cd {TESTBED} && exec bash -c "$1"'
# Nothing may change the files while they are read, and all must be readable.
_TIDY_UP = f"kill -KILL -1; chmod u+rwx {TESTBED}; chmod -R u+rX {TESTBED}"
_PRINT_EDITS = f"{IMAGE_DATA_DIR}/print_edits.py"
_OUTPUT_BYTES = 100_000  # that are kept of a command's output at either end
_EDITS_BYTES = 500 << 20
_EDITS_SECONDS = 600
_GRACE_SECONDS = 15  # after which a command that has outlasted its limit is no longer waited for
_TIMED_OUT = (124, 137, None)  # the statuses that `timeout` ends with, or none at all


class Output(NamedTuple):
    """What a command has printed, and how it has ended."""

    text: str
    status: int | None  # None if it has run out of time


class Workplace:
    """A new container of a task's image. It gets nothing of this process's environment."""

    def __init__(self, exported: ExportedTask, runner: DockerRunner) -> None:
        self._exported = exported
        self._client = runner.client
        self.image = ensure_image(exported, runner)
        with talking_to_engine():
            self._id: str = self._client.api.create_container(
                self.image,
                ["-c", _STAY_ALIVE],
                entrypoint=["bash"],
                user="65534:65534",  # not the agent, who could then end it
                stdin_open=True,
                labels=labels("agent"),
                host_config=host_config(self._client, exported.manifest.device, read_only=False),
                use_config_proxy=False,
            )["Id"]
            try:
                self._stdin: Any = self._client.api.attach_socket(
                    self._id, {"stdin": 1, "stream": 1}
                )
                self._client.api.start(self._id)
            except BaseException:
                remove_container(self._client, self._id)
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        remove_container(self._client, self._id)
        self._stdin.close()

    def run(self, command: str, seconds: float, variables: dict[str, str] | None = None) -> Output:
        """Run a command of bash as the agent. A failure of the engine raises `MachineError`."""
        if "\0" in command:
            return Output("bash: a command can't hold a null character", 2)
        started = time.monotonic()
        words = ["timeout", "--kill-after=2", str(math.ceil(seconds))]
        words += ["bash", "-c", _IN_CHECKOUT, "bash", command]
        kept = _BothEnds()
        status = self._execute(words, seconds, variables, kept.add, kept.add)
        if status in _TIMED_OUT and time.monotonic() - started >= seconds:
            status = None
        return Output(kept.text(), status)

    def missing_tools(self) -> list[str]:
        """The everyday tools that the image lacks."""
        script = f"for tool in {' '.join(EVERYDAY_TOOLS)}; do hash $tool 2>&- || echo $tool; done"
        return self.run(script, _EDITS_SECONDS).text.split()

    def take_edits(self) -> str:
        """End what the agent has left running, and return its edits as a patch.

        The checkout's `.git` is the agent's to change, so it is not asked.
        """
        self._execute(["bash", "-c", _TIDY_UP], _EDITS_SECONDS, None, _ignore, _ignore)
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            add_file(
                tar, _PRINT_EDITS, File.of(program("print_edits", self._exported.public_bundle))
            )
        with talking_to_engine():
            self._client.api.put_archive(self._id, "/", archive.getvalue())
        printed = bytearray()
        errors = _BothEnds()

        def keep(block: bytes) -> None:
            printed.extend(block)
            if len(printed) > _EDITS_BYTES:
                raise MachineError(
                    f"the agent's edits are past the limit of {_EDITS_BYTES >> 20} MB."
                )

        words = [SUPERVISOR, "-IB", _PRINT_EDITS]
        if self._execute(words, _EDITS_SECONDS, None, keep, errors.add) != 0:
            raise MachineError(f"the agent's edits could not be read: {last_line(errors.text())}")
        return clean_patch(self._exported.prepared.snapshot, files_from_json(json.loads(printed)))

    def _execute(
        self,
        words: list[str],
        seconds: float,
        variables: dict[str, str] | None,
        on_stdout: Callable[[bytes], None],
        on_stderr: Callable[[bytes], None],
    ) -> int | None:
        """Run a program, and return its exit status, or None if it has not ended in time."""
        api = self._client.api
        with talking_to_engine():
            execution = api.exec_create(
                self._id, words, user="agent", workdir="/", environment=variables
            )
            stream: Any = api.exec_start(execution["Id"], stream=True, demux=True)
            watchdog = threading.Timer(seconds + _GRACE_SECONDS, stream.close)
            watchdog.daemon = True
            watchdog.start()
            try:
                for stdout, stderr in stream:
                    on_stdout(stdout or b"")
                    on_stderr(stderr or b"")
            finally:
                watchdog.cancel()
                with contextlib.suppress(OSError):
                    stream.close()
            status: int | None = api.exec_inspect(execution["Id"])["ExitCode"]
        return status


class _BothEnds:
    """Keeps the start and the end of an output of any length."""

    def __init__(self) -> None:
        self._start = b""
        self._end = b""
        self._size = 0

    def add(self, block: bytes) -> None:
        room = _OUTPUT_BYTES - len(self._start)
        self._start += block[:room]
        self._end = (self._end + block[room:])[-_OUTPUT_BYTES:]
        self._size += len(block)

    def text(self) -> str:
        left_out = self._size - len(self._start) - len(self._end)
        gap = b"\n[%d bytes left out]\n" % left_out if left_out else b""
        return (self._start + gap + self._end).decode(errors="replace")


def _ignore(block: bytes) -> None:
    """Drop a program's output."""
