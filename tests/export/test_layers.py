"""Both ways of laying files over an image, whichever of them this engine's driver would get."""

import tarfile
import uuid

import pytest

from support.exported import docker
from swe_tasks.export import layers
from swe_tasks.harness.contract.files import EXECUTABLE, SYMLINK, File

pytestmark = pytest.mark.docker

FILES = {
    "a folder/é.txt": File.of("text\n"),
    "tool": File.of("#!/bin/sh\n", EXECUTABLE),
    "link": File.of("tool", SYMLINK),
}


@pytest.mark.parametrize("is_slow", [True, False], ids=["loaded", "built"])
def test_a_layer_keeps_owners_modes_and_times(session_for, tmp_path, monkeypatch, is_slow):
    runner, tag = session_for("docker").runner, f"swe-tasks-test:{uuid.uuid4().hex}"
    slow_drivers = [runner.client.info()["Driver"]] if is_slow else []
    monkeypatch.setattr(layers, "SLOW_DRIVERS", slow_drivers)
    with tarfile.open(tmp_path / "layer.tar", "w") as layer:
        layers.add_checkout(layer, FILES)

    assert not layers.is_built(runner, tag)
    layers.add_layer(runner, tag, runner.images.base, tmp_path / "layer.tar")
    try:
        assert layers.is_built(runner, tag)
        monkeypatch.setattr(runner.images, "identity", "another base image of the same name")
        assert not layers.is_built(runner, tag)
        settings = runner.client.images.get(tag).attrs["Config"]
        script = "pwd; echo ${PATH%%:*}; stat -c '%u %a' . link; stat -c '%u %a %Y' tool a*/*"
        shown = docker("run", "--rm", "--network=none", tag, "bash", "-c", script).stdout.decode()
    finally:
        runner.client.images.remove(tag)

    assert settings["StopSignal"] == "SIGKILL"
    assert shown.splitlines() == [
        *("/testbed", "/opt/swe-tasks/bin", "50000 755", "50000 777"),
        *("50000 755 1600000000", "50000 644 1600000000"),
    ]
