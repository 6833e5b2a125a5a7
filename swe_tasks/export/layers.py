"""Make an image by laying one archive of files over another image."""

import hashlib
import io
import json
import os
import shutil
import tarfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from docker.errors import ImageNotFound

from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.files import File
from swe_tasks.harness.contract.paths import CHECKOUT_MTIME, PYTHON, TESTBED, WRAPPERS
from swe_tasks.runners.docker import DockerRunner
from swe_tasks.runners.docker.engine import create_logged_container
from swe_tasks.runners.docker.images import render_dockerfile

from .git_objects import Tree

# Owns the checkout and nothing else. No host's user has this id, so a mounted folder is not its.
AGENT_UID = 50_000
# These compare two whole file systems after each step of a build, which takes long with a wheel.
SLOW_DRIVERS = frozenset({"fuse-overlayfs", "vfs"})
# Harnesses keep a container alive with a command that ignores SIGTERM, and would wait for it.
_STOP_SIGNAL = "SIGKILL"
# Its value stands for the base image, by its id. A label would cost a build one more step.
_BASE_VARIABLE = "SWE_TASKS_BASE_ID"


def add_file(layer: tarfile.TarFile, path: str, file: File | None, owner: int = 0) -> None:
    """Add a file to an archive, or with None a folder."""
    member = tarfile.TarInfo(path.removeprefix("/"))
    member.mtime = CHECKOUT_MTIME
    member.uid = owner
    member.gid = owner
    data = b""
    if file is None:
        member.type = tarfile.DIRTYPE
        member.mode = 0o755
    elif file.is_link:
        member.type = tarfile.SYMTYPE
        member.linkname = os.fsdecode(file.data)
    else:
        data = file.data
        member.mode = file.mode & 0o777
        member.size = len(data)
    layer.addfile(member, io.BytesIO(data))


def add_checkout(layer: tarfile.TarFile, files: Tree) -> None:
    """Add `files` to an archive as the agent's checkout."""
    folders = {PurePosixPath()}
    for path in files:
        folders.update(PurePosixPath(path).parents)
    for folder in sorted(folders):
        add_file(layer, str(TESTBED / folder), None, AGENT_UID)
    for path, file in files.items():
        add_file(layer, f"{TESTBED}/{path}", file, AGENT_UID)


def run_script_in_image(
    runner: DockerRunner, image: str, script: str, files: Iterable[Path], product: str, target: Path
) -> None:
    """Run `script` in a container with `files` in its root, and copy `product` to `target`."""
    sent = io.BytesIO()
    with tarfile.open(fileobj=sent, mode="w") as archive:
        add_file(archive, "script", File.of(script))
        for file in files:
            archive.add(file, file.name)
    container = create_logged_container(runner.client, image, "bash", ["/script"])
    try:
        container.put_archive("/", sent.getvalue())
        container.start()
        if container.wait()["StatusCode"]:
            last_lines = container.logs(tail=5).decode(errors="replace").strip()
            raise MachineError(
                f"could not build on the image {image}: {last_lines}\n"
                "Check the free space, and that the base image has useradd."
            )
        # The engine wraps the file in an archive of its own.
        with target.with_suffix(".wrapped").open("w+b") as wrapped:
            wrapped.writelines(container.get_archive(product)[0])
            wrapped.seek(0)
            with tarfile.open(fileobj=wrapped) as archive, target.open("wb") as sink:
                shutil.copyfileobj(archive.extractfile(archive.getmembers()[0]) or wrapped, sink)
    finally:
        container.remove(force=True)


def is_built(runner: DockerRunner, tag: str) -> bool:
    """Whether `add_layer` has made the image `tag`, on the base image as that is now."""
    try:
        variables = runner.client.images.get(tag).attrs["Config"].get("Env") or ()
    except ImageNotFound:
        return False
    return f"{_BASE_VARIABLE}={runner.images.identity}" in variables


def add_layer(runner: DockerRunner, tag: str, parent: str, layer: Path) -> None:
    """Make the image `tag`, by laying the archive `layer` over the image `parent`."""
    parent_facts = runner.client.images.get(parent).attrs
    env = dict(line.split("=", 1) for line in parent_facts["Config"].get("Env") or ())
    folders = [WRAPPERS, os.path.dirname(PYTHON), *env.get("PATH", os.defpath).split(":")]
    env["PATH"] = ":".join(dict.fromkeys(folders))
    env[_BASE_VARIABLE] = runner.images.identity
    if runner.client.info()["Driver"] in SLOW_DRIVERS:
        _load(runner, tag, parent_facts, layer, env)
    else:
        dockerfile = render_dockerfile(
            "layer",
            parent=parent,
            path=env["PATH"],
            folder=TESTBED,
            signal=_STOP_SIGNAL,
            base=f"{_BASE_VARIABLE}={runner.images.identity}",
        )
        runner.images.build(tag, {"Dockerfile": dockerfile, "layer.tar": layer})


def _load(
    runner: DockerRunner, tag: str, parent_facts: dict[str, Any], layer: Path, env: dict[str, str]
) -> None:
    """Hand the engine a finished image. It reads none of the layers that it already has."""
    with layer.open("rb") as source:
        digest = hashlib.file_digest(source, "sha256").hexdigest()
    layers = [*parent_facts["RootFS"]["Layers"], f"sha256:{digest}"]
    settings = {
        "Env": [f"{name}={value}" for name, value in env.items()],
        "WorkingDir": TESTBED,
        "StopSignal": _STOP_SIGNAL,
    }
    image = {
        "architecture": parent_facts["Architecture"],
        "os": parent_facts["Os"],
        "created": parent_facts["Created"],
        "config": {**parent_facts["Config"], **settings},
        "rootfs": {"type": "layers", "diff_ids": layers},
    }
    names = [f"{number}.tar" for number in range(len(layers))]
    manifest = [{"Config": "image.json", "RepoTags": [tag], "Layers": names}]
    with cache.scratch() as folder, (folder / "image.tar").open("w+b") as packed:
        with tarfile.open(fileobj=packed, mode="w") as archive:
            add_file(archive, "manifest.json", File.of(json.dumps(manifest)))
            add_file(archive, "image.json", File.of(json.dumps(image)))
            archive.add(layer, names[-1])
        packed.seek(0)
        runner.client.images.load(packed)
