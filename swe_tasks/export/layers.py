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

from .. import cache
from ..errors import MachineError
from ..harness.edits import UNTOUCHED
from ..harness.job import File
from ..harness.standalone import PYTHON, TESTBED
from ..runners.docker import DockerRunner
from ..runners.docker.engine import LABEL
from ..runners.docker.images import render_dockerfile
from .repository import Tree

# Owns the checkout and nothing else. No host's user has this id, so a mounted folder is not its.
AGENT = 50_000
# These compare two whole file systems after each step of a build, which takes long with a wheel.
SLOW_DRIVERS = frozenset({"fuse-overlayfs", "vfs"})
# Harnesses keep a container alive with a command that ignores SIGTERM, and would wait for it.
_STOP_SIGNAL = "SIGKILL"


def add_file(layer: tarfile.TarFile, path: str, file: File | None, owner: int = 0) -> None:
    """None stands for a folder."""
    member, data = tarfile.TarInfo(path.removeprefix("/")), b""
    member.mtime, member.uid, member.gid = UNTOUCHED, owner, owner
    if file is None:
        member.type, member.mode = tarfile.DIRTYPE, 0o755
    elif file.is_link:
        member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(file.data)
    else:
        data = file.data
        member.mode, member.size = file.mode & 0o777, len(data)
    layer.addfile(member, io.BytesIO(data))


def add_checkout(layer: tarfile.TarFile, files: Tree) -> None:
    folders = {folder for path in files for folder in PurePosixPath(path).parents}
    for folder in sorted({PurePosixPath(), *folders}):
        add_file(layer, str(TESTBED / folder), None, AGENT)
    for path, file in files.items():
        add_file(layer, f"{TESTBED}/{path}", file, AGENT)


def take_from_script(
    runner: DockerRunner, image: str, script: str, files: Iterable[Path], made: str, to: Path
) -> None:
    """Run `script` in a container with `files` in its root, and copy out what it has `made`."""
    sent = io.BytesIO()
    with tarfile.open(fileobj=sent, mode="w") as archive:
        add_file(archive, "script", File.of(script))
        for file in files:
            archive.add(file, file.name)
    container = runner.client.containers.create(
        image, ["/script"], entrypoint="bash", network_mode="none", labels=[LABEL]
    )
    try:
        container.put_archive("/", sent.getvalue())
        container.start()
        if container.wait()["StatusCode"]:
            said = container.logs(tail=5).decode(errors="replace").strip()
            raise MachineError(
                f"could not build on the image {image}: {said}\n"
                "Check the free space, and that the base image has useradd."
            )
        with to.with_suffix(".wrapped").open("w+b") as wrapped:
            wrapped.writelines(container.get_archive(made)[0])
            wrapped.seek(0)
            with tarfile.open(fileobj=wrapped) as archive, to.open("wb") as sink:
                shutil.copyfileobj(archive.extractfile(archive.getmembers()[0]) or wrapped, sink)
    finally:
        container.remove(force=True)


def stack(runner: DockerRunner, tag: str, parent: str, layer: Path) -> None:
    below = runner.client.images.get(parent).attrs
    env = dict(line.split("=", 1) for line in below["Config"]["Env"] or ())
    folders = [os.path.dirname(PYTHON), *env.get("PATH", os.defpath).split(":")]
    env["PATH"] = ":".join(dict.fromkeys(folders))
    if runner.client.info()["Driver"] in SLOW_DRIVERS:
        _load(runner, tag, below, layer, env)
    else:
        settings = {"path": env["PATH"], "folder": TESTBED, "signal": _STOP_SIGNAL}
        dockerfile = render_dockerfile("layer", parent=parent, **settings)
        runner.images.build(tag, {"Dockerfile": dockerfile, "layer.tar": layer}, on_ours=True)


def _load(
    runner: DockerRunner, tag: str, below: dict[str, Any], layer: Path, env: dict[str, str]
) -> None:
    """Hand the engine a finished image. It reads none of the layers that it already has."""
    with layer.open("rb") as source:
        digest = hashlib.file_digest(source, "sha256").hexdigest()
    layers = [*below["RootFS"]["Layers"], f"sha256:{digest}"]
    settings = {
        "Env": [f"{name}={value}" for name, value in env.items()],
        "WorkingDir": TESTBED,
        "StopSignal": _STOP_SIGNAL,
    }
    image = {
        "architecture": below["Architecture"],
        "os": below["Os"],
        "created": below["Created"],
        "config": {**below["Config"], **settings},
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
