"""The host's side of a sandbox, with the harness's own end of the channel before it."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.jobs import make_job
from support.limits import cut_short, high_copy, overwrite_middle
from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.channel import SandboxEnd
from swe_tasks.runners.sandbox import JobRequest, Sandbox


class Connected(Sandbox):
    def __init__(self, connection):
        super().__init__(connection, connection.makefile("rb"), cache.path("objects", "some"))

    def _release(self):
        pass

    def _why_lost(self):
        return "it has ended"


def test_an_end_is_noticed_with_over_1024_open_files():
    ours, theirs = socket.socketpair()
    sandbox = Connected(socket.socket(fileno=high_copy(ours.detach())))
    assert sandbox.is_alive()
    theirs.close()
    assert not sandbox.is_alive()
    sandbox.close()


@pytest.mark.parametrize("damage", [cut_short, overwrite_middle])
def test_a_stored_file_that_is_damaged_counts_as_absent(tmp_path, damage):
    ours, theirs = socket.socketpair()
    sandbox = Connected(ours)
    (tmp_path / "made").write_text("an object")

    def harness():
        with theirs, theirs.makefile("rb") as incoming, theirs.makefile("wb") as outgoing:
            incoming.readline()  # its own code
            channel = SandboxEnd(incoming, outgoing)
            channel.receive_job()
            channel.put_file("0a.o", tmp_path / "made")
            channel.get_file("0a.o", tmp_path / "whole")
            damage(cache.path("objects", "some", "0a.o"))
            channel.get_file("0a.o", tmp_path / "damaged")

    with ThreadPoolExecutor() as pool, pytest.raises(MachineError, match="it has ended"):
        pool.submit(harness)
        sandbox.run(JobRequest(make_job(), None, print))
    sandbox.close()
    assert (tmp_path / "whole").read_text() == "an object"
    assert not (tmp_path / "damaged").exists()
