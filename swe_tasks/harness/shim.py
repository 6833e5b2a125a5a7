"""Stands in for `python` and `pytest` while tests/test.sh runs. It is started as a script."""

import json
import os
import socket
import sys


def main() -> None:
    folder, program, *args = sys.argv[1:]
    call = {"program": program, "args": args, "cwd": os.getcwd(), "env": dict(os.environ)}
    with socket.socket(socket.AF_UNIX) as supervisor:
        # Through a descriptor, as a socket's path may have only about a hundred bytes.
        supervisor.connect(f"/proc/self/fd/{os.open(folder, os.O_RDONLY)}/calls")
        supervisor.sendall(json.dumps(call).encode() + b"\n")
        answer = supervisor.recv(16)
    if answer != b"handled":
        real = f"{folder}/run/venv/bin/{program}"
        os.execv(real, [real, *args])


if __name__ == "__main__":
    main()
