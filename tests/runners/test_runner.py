"""An environment's key names its folder or image, and its compiled objects."""

from dataclasses import replace

import pytest

from swe_tasks.runners.local import LocalRunner
from swe_tasks.runners.wheels import PythonPlatform
from swe_tasks.task.lock import Pin, Resolution

TARGET = PythonPlatform("3.11.7", "x86_64", "2.36")


def key(name="local", platform="a Python", python_platform=TARGET, sha256="a" * 64):
    facts = {"name": name, "platform": platform, "python_platform": python_platform}
    runner = type("Runner", (LocalRunner,), facts)()
    pin = Pin(name="pkg", version="1", wheels={"pkg-1-py3-none-any.whl": sha256})
    return runner.environment(Resolution(requirements=[], pins=[pin])).key


@pytest.mark.parametrize(
    "change",
    [
        {"name": "docker"},
        {"platform": "another Python or base image"},
        {"python_platform": replace(TARGET, machine="aarch64")},
        {"python_platform": replace(TARGET, glibc="2.41")},
        {"sha256": "b" * 64},
    ],
    ids=str,
)
def test_each_input_is_in_an_environments_key(change):
    assert key() == key() != key(**change)
