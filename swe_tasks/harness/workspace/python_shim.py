"""Stands in for `python` and `pytest` while tests/test.sh runs. It is started as a script.

It offers the call to the supervisor, which takes over those that run tests. Any other goes to the
real program.
"""

import json
import os
import socket
import sys


def main() -> None:
    sandbox_folder, real_program, *args = sys.argv[1:]
    call = {
        "program": os.path.basename(real_program),
        "args": args,
        "cwd": os.getcwd(),
        "env": dict(os.environ),
    }
    with socket.socket(socket.AF_UNIX) as supervisor:
        # Through a descriptor, as a socket's path may have only about a hundred bytes.
        descriptor = os.open(sandbox_folder, os.O_RDONLY)
        supervisor.connect(f"/proc/self/fd/{descriptor}/calls")
        supervisor.sendall(json.dumps(call).encode() + b"\n")
        answer = supervisor.recv(16)
    if answer != b"handled":
        os.execv(real_program, [real_program, *args])


if __name__ == "__main__":
    main()
