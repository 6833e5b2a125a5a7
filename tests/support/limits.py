"""Put this process under one of the machine's limits for a while."""

import contextlib
import fcntl
import os
import resource
from unittest import mock


@contextlib.contextmanager
def limited(name, value):
    """Set a soft limit. With FSIZE, a write past that size fails, as on a full disk."""
    limit = getattr(resource, f"RLIMIT_{name}")
    soft, hard = resource.getrlimit(limit)
    resource.setrlimit(limit, (value, hard))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # an import would cut its .pyc short
            yield
    finally:
        resource.setrlimit(limit, (soft, hard))


def high_copy(descriptor):
    """Move a descriptor to a number that a process with over 1,024 open files would get."""
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    with limited("NOFILE", max(soft, 2048)):
        copy = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 1500)
    os.close(descriptor)
    return copy


def cut_short(file):
    os.truncate(file, file.stat().st_size // 2)


def overwrite_middle(file):
    """Damage a file, and keep its size."""
    info = file.stat()
    with file.open("r+b") as opened:
        opened.seek(info.st_size // 4)
        opened.write(bytes(info.st_size // 2))
    os.utime(file, ns=(info.st_atime_ns, info.st_mtime_ns + 10**9))  # the clock is coarse
