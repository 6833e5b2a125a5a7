"""Make calls on a wheel, in the environment that its tasks use."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from swe_tasks import cache
from swe_tasks.errors import MachineError, TaskError, UsageError
from swe_tasks.profiles import profile_for
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.local import LocalRunner
from swe_tasks.runners.pins import resolve
from swe_tasks.text import gist

from .calls import Call
from .models import Observation
from .routes import STATIC_ROUTES
from .run import OPERATOR_ROUTES, VARIABLES, Interpreter, Request, Workers

_RECORD_SECONDS = 300


def observe(wheel: str, calls: Iterable[Call], workers: Workers) -> dict[str, Observation]:
    """Return what each call does, by its id."""
    dynamic: dict[str, Request] = {}
    static: dict[str, Request] = {}
    for call in calls:
        request = {"call": call.code, "numpy": call.numpy, "inputs": call.sources}
        if call.route in STATIC_ROUTES:
            static[call.id] = {**request, "mode": call.route, "unknown": call.unknown}
        else:
            dynamic[call.id] = {**request, "requires": call.spelling.requires}
    with LocalRunner() as runner:
        environment = _environment(runner, wheel)

        def prepare() -> Path:
            runner.prepare(environment, workers.progress)
            return runner.python(environment)

        python = Interpreter(
            environment.key, prepare, "Check that this machine can import the wheel"
        )
        seen = workers.answer(python, "dynamic_calls", dynamic)
        return seen | workers.answer(python, "static_calls", static)


def record_ordinary_cases(wheel: str, test_source: str) -> str:
    """Return the JSON file in which a test file's ordinary cases are held to the wheel."""
    with LocalRunner() as runner, cache.scratch() as folder:
        environment = _environment(runner, wheel)
        runner.prepare(environment, lambda _: None)
        script = shutil.copy(OPERATOR_ROUTES, folder)
        (folder / "cases.py").write_text(test_source, "utf-8")
        try:
            done = subprocess.run(
                [runner.python(environment), "-s", "-B", script, "cases.py"],
                cwd=folder,
                env={"PATH": os.defpath, "HOME": str(folder), **VARIABLES},
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_RECORD_SECONDS,
                check=False,
            )
            if done.returncode == 0:
                return (folder / "cases.json").read_text("utf-8")
            cause = gist(done.stderr)
        except subprocess.TimeoutExpired:
            cause = "it did not end"
    raise MachineError(
        f"the call on ordinary input could not be recorded on {wheel} ({cause}). "
        "Start from another finding, or write the task by hand."
    )


def _environment(runner: LocalRunner, wheel: str) -> Environment:
    try:
        return runner.environment(resolve([wheel], profile_for(wheel).implied))
    except TaskError:
        raise UsageError(
            f"the package index has no wheel of {wheel} that can be installed. "
            f"Name a release such as {max(profile_for(wheel).releases)}."
        ) from None
