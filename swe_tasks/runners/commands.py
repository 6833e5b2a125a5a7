"""Run uv, and log the commands of uv and pip without their credentials."""

import logging
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

logger = logging.getLogger(__name__)

_URL = re.compile(r"://(?:\S*@)?(?P<host>[^/?#\s]*)\S*")


def run_uv(
    *arguments: str | Path, stdin: str = "", variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run uv without its configuration files and Python's variables. The caller checks the end."""
    from uv import find_uv_bin

    command = [find_uv_bin(), "--no-config", "--color=never", "--no-python-downloads"]
    command += [str(argument) for argument in arguments]
    log_command(command)
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    env.update(variables or {})
    return subprocess.run(
        command, input=stdin, env=env, capture_output=True, text=True, check=False
    )


def pip_environment() -> dict[str, str]:
    """The environment for a pip whose output we read. It outranks `quiet` in pip's files too."""
    return {**os.environ, "PIP_QUIET": "0", "PIP_VERBOSE": "0"}


def log_command(command: Iterable[str]) -> None:
    """Write a command to the debug log."""
    logger.debug("running %s", shlex.join(without_credentials(word) for word in command))


def without_credentials(text: str) -> str:
    """Cut each URL down to its scheme and host. A token may also stand in a path or a query."""
    return _URL.sub(r"://\g<host>/...", text)
