import os

from support.limits import high_copy
from swe_tasks.harness.system.output_log import OutputLog


def test_waiting_works_with_over_1024_open_files():
    log = OutputLog()
    source, sink = os.pipe()
    source = high_copy(source)
    os.write(log.sink, b"meanwhile")
    assert not log.wait([source], 0)
    os.write(sink, b"x")
    assert log.wait([source], 10**9)
    os.read(source, 1)
    os.close(sink)
    assert log.wait([source], 60)  # its end can be read too
    assert log.close_section() == "meanwhile"
    os.close(source)
