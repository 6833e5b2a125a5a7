import io
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.jobs import make_job
from swe_tasks.harness.contract.channel import HostEnd, Progress, SandboxEnd
from swe_tasks.harness.contract.files import EXECUTABLE, File
from swe_tasks.profiles.paddle import PADDLE

CONTENTS = {"empty": b"", "like a message": b'{"event": "report"}\n', "large": b"\0\n" * 1_500_000}
PROGRESS = Progress(event="progress", text="two\nlines, größer")


@pytest.fixture
def ends():
    """A host's end and a sandbox's, connected."""
    host, sandbox = socket.socketpair()
    with host, sandbox:
        host.settimeout(30)
        sandbox.settimeout(30)
        yield (
            HostEnd(host.makefile("rb"), host.makefile("wb")),
            SandboxEnd(sandbox.makefile("rb"), sandbox.makefile("wb")),
        )


@pytest.fixture
def in_thread():
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit


def test_a_job_arrives_as_it_was_sent(ends):
    host, sandbox = ends
    job = make_job(project=PADDLE.project, changes={"a": File.of(b"\xff", EXECUTABLE), "b": None})
    host.send_job(job)
    received = sandbox.receive_job()
    assert received == job
    assert received.changes["a"].data == b"\xff"


@pytest.mark.parametrize("content", CONTENTS.values(), ids=CONTENTS)
def test_the_host_gets_a_file_and_then_the_next_message(ends, in_thread, tmp_path, content):
    host, sandbox = ends
    (tmp_path / "made").write_bytes(content)
    in_thread(sandbox.put_file, "a.o", tmp_path / "made")
    in_thread(sandbox.send, PROGRESS)

    message = host.receive()
    host.receive_file(message, tmp_path / "kept")

    assert message == {"event": "put", "name": "a.o", "size": len(content)}
    assert (tmp_path / "kept").read_bytes() == content
    assert host.receive() == PROGRESS


@pytest.mark.parametrize("content", CONTENTS.values(), ids=CONTENTS)
def test_the_sandbox_fetches_a_file(ends, in_thread, tmp_path, content):
    host, sandbox = ends
    (tmp_path / "kept").write_bytes(content)
    fetching = in_thread(sandbox.get_file, "a.o", tmp_path / "fetched")

    assert host.receive() == {"event": "get", "name": "a.o"}
    host.answer_with_file(tmp_path / "kept")

    fetching.result()
    assert (tmp_path / "fetched").read_bytes() == content


def test_a_file_that_the_host_lacks_is_not_made(ends, tmp_path):
    host, sandbox = ends
    host.answer_with_file(None)
    sandbox.get_file("a.o", tmp_path / "fetched")
    assert not (tmp_path / "fetched").exists()


@pytest.mark.parametrize("sent", [b"", b'{"event": "progress", "text": ""}'])
def test_a_message_that_is_cut_short_means_the_other_end_has_gone(sent):
    with pytest.raises(EOFError):
        HostEnd(io.BytesIO(sent), io.BytesIO()).receive()


def test_a_file_that_is_cut_short_means_the_other_end_has_gone(tmp_path):
    host = HostEnd(io.BytesIO(b'{"event": "put", "name": "a.o", "size": 4}\nabc'), io.BytesIO())
    message = host.receive()
    with pytest.raises(EOFError):
        host.receive_file(message, tmp_path / "kept")
