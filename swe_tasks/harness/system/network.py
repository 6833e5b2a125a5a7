"""Give a local sandbox's tests a loopback of their own, so that jobs don't meet on a port.

A `command` build keeps the machine's network. So a helper makes the namespace, and each process
that runs tests enters it as it starts. This file is also that helper, and then runs as a script.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
from collections.abc import Callable

_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


class SandboxNetwork:
    """The network of a sandbox's tests."""

    def __init__(self) -> None:
        self.is_shared = False  # other jobs and programs may use the same ports
        self.enter: Callable[[], None] | None = None  # for a new process, before it starts
        self._is_set_up = False

    def set_up(self, kind: str) -> None:
        """Provide a job's `Network`. The sandbox's first job decides."""
        if self._is_set_up:
            return
        self._is_set_up = True
        if kind == "loopback":
            self.enter = _make_loopback()
        self.is_shared = kind != "private" and self.enter is None


def _make_loopback() -> Callable[[], None] | None:
    """A function that enters a new network, or None if the kernel allows none."""
    with subprocess.Popen(
        [sys.executable, "-IS", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as helper:
        names = helper.stdout.readline().split() if helper.stdout else []
        try:
            namespaces = [os.open(f"/proc/{helper.pid}/ns/{name}", os.O_RDONLY) for name in names]
        except OSError:
            return None
    if not namespaces:
        return None
    setns = ctypes.CDLL(None).setns

    def enter() -> None:
        for namespace in namespaces:
            if setns(namespace, 0) != 0:
                raise OSError("could not enter the tests' network")

    with contextlib.suppress(subprocess.SubprocessError):
        subprocess.run(["/bin/sh", "-c", ""], preexec_fn=enter, check=True)
        return enter
    return None


def _hold_new_network() -> None:
    """Make the namespaces, print their names, and keep them until stdin closes."""
    user, group = os.geteuid(), os.getegid()
    unshare = ctypes.CDLL(None).unshare
    if unshare(_CLONE_NEWNET) == 0:
        names = "net"
    elif unshare(_CLONE_NEWUSER | _CLONE_NEWNET) == 0:  # needs no privilege
        names = "user net"
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    else:
        return
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    print(names, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _hold_new_network()
