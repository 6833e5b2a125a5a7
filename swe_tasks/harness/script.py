"""Run tests/test.sh under bash, and take over each call in it that runs tests."""

from __future__ import annotations

import json
import os
import re
import socket
from collections.abc import Callable
from pathlib import Path

from .commands import Command, interpret
from .output import Output
from .processes import describe_exit
from .workspace import Workspace

SCRIPT = "tests/test.sh"


def without_last_status(script: str) -> str:
    """Make a closing `exit 1` succeed, so that a script fails only where it is stopped short."""
    return re.sub(r"(?<=[;\n])[ \t]*exit \d+([ \t]+#.*)?\s*\Z", "exit 0\n", script)


def run_script(
    script: Path,
    workspace: Workspace,
    output: Output,
    env: dict[str, str],
    timeout: float,
    take_over: Callable[[Command], None],
) -> str:
    """Return what went wrong with the script itself, if anything."""
    shims = f"{workspace.shims}{os.pathsep}"
    (workspace.folder / "calls").unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        folder = os.open(workspace.folder, os.O_RDONLY)
        listener.bind(f"/proc/self/fd/{folder}/calls")
        os.close(folder)
        listener.listen()
        env = {**env, "PATH": shims + env["PATH"]}
        bash = output.start(["bash", str(script)], workspace.tree, env)
        while output.wait_for(bash, timeout, or_else=[listener.fileno()]):
            # A call made in the background may still be waiting when bash ends.
            if not output.wait([listener.fileno()], 0):
                ending = output.close_section(SCRIPT)
                return f"{describe_exit(bash.returncode)}\n{ending}" if bash.returncode else ""
            with listener.accept()[0] as shim, shim.makefile("rb") as request:
                call = json.loads(request.readline())
                # A test that itself starts pytest must get the real one.
                call["env"]["PATH"] = call["env"].get("PATH", "").replace(shims, "")
                command = interpret(**call)
                if command:
                    output.close_section()
                    take_over(command)
                shim.sendmsg([b"handled" if command else b"real"], [], socket.MSG_NOSIGNAL)
    bash.kill()
    bash.wait()
    return f"ran no test for {timeout:g} s, and was stopped\n{output.close_section(SCRIPT)}"
