"""Run tests/test.sh under bash, and take over each call in it that runs tests.

The script finds workspace/python_shim.py as its `python` and `pytest`. The shim sends us each call,
and we answer whether we have handled it or the real program is to run.
"""

from __future__ import annotations

import json
import os
import re
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

from ..contract.paths import SCRIPT
from ..policy.invocations import parse_invocation
from ..portable.events import ShimCall
from ..portable.invocation import Invocation
from ..system.processes import describe_exit
from .sandbox_state import SandboxState

SCRIPT_STOPPED = "ran no test for"  # starts the failure of a script that has timed out
_CLOSING_EXIT = re.compile(r"(?<=[;\n])[ \t]*exit \d+([ \t]+#.*)?\s*\Z")


def without_last_status(script: str) -> str:
    """Make a closing `exit 1` succeed, so that a script fails only where it is stopped short."""
    return _CLOSING_EXIT.sub("exit 0\n", script)


def run_script(
    script: Path,
    sandbox: SandboxState,
    env: dict[str, str],
    timeout: float,
    take_over: Callable[[Invocation], None],
) -> str:
    """Run the script, and give each call of tests to `take_over`.

    Return what went wrong with the script itself, or "".
    """
    workspace = sandbox.workspace
    output = sandbox.output
    shims = f"{workspace.shims}{os.pathsep}"
    with socket.socket(socket.AF_UNIX) as listener:
        _listen(listener, workspace.folder)
        env = {**env, "PATH": shims + env["PATH"]}
        bash = subprocess.Popen(
            ["bash", str(script)],
            cwd=workspace.tree,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output.sink,
            stderr=output.sink,
            start_new_session=True,
            preexec_fn=sandbox.network.enter,
        )
        while output.wait_for(bash, sandbox.clock.left(timeout), or_else=[listener.fileno()]):
            # A call made in the background may still be waiting when bash ends.
            is_call_waiting = output.wait([listener.fileno()], 0)
            if not is_call_waiting:
                ending = output.close_section(SCRIPT)
                return f"{describe_exit(bash.returncode)}\n{ending}" if bash.returncode else ""
            with listener.accept()[0] as shim:
                invocation = _read_call(shim, shims)
                if invocation:
                    output.close_section()
                    take_over(invocation)
                shim.sendmsg([b"handled" if invocation else b"real"], [], socket.MSG_NOSIGNAL)
    bash.kill()
    bash.wait()
    ending = output.close_section(SCRIPT)
    if sandbox.clock.has_run_out:
        return f"{SCRIPT_STOPPED} the rest of the patch's time, and was stopped\n{ending}"
    return f"{SCRIPT_STOPPED} {timeout:g} s, and was stopped\n{ending}"


def _listen(listener: socket.socket, folder: Path) -> None:
    """Listen where the shim will call."""
    (folder / "calls").unlink(missing_ok=True)
    # Through a descriptor, as a socket's path may have only about a hundred bytes.
    descriptor = os.open(folder, os.O_RDONLY)
    listener.bind(f"/proc/self/fd/{descriptor}/calls")
    os.close(descriptor)
    listener.listen()


def _read_call(shim: socket.socket, shims: str) -> Invocation | None:
    """The tests that the shim's call asks for, if any. `shims` is the shim's part of PATH."""
    with shim.makefile("rb") as lines:
        call = ShimCall(**json.loads(lines.readline()))
    # A test that itself starts pytest must get the real one.
    path = call.env.get("PATH", "").replace(shims, "")
    return parse_invocation(call.program, call.args, call.cwd, {**call.env, "PATH": path})
