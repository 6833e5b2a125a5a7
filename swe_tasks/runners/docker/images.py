"""The base image, and the images that are built on it from the templates in `docker/`."""

import contextlib
import json
import os
import tarfile
from collections import deque
from collections.abc import Mapping
from pathlib import Path

import jinja2
from docker.errors import APIError, ImageNotFound

from docker import DockerClient

from ... import cache
from ...errors import MachineError
from ...harness.store import content_name
from ..runner import Environment
from ..wheels import Say, Target, download
from .engine import LABEL

OWN_BASE = "swe-tasks-base"
PUBLIC_BASE = "python:3.11-slim"

_DESCRIBE = """
import json, platform
print(json.dumps([platform.python_version(), platform.machine(), platform.libc_ver()[1]]))
"""


def render_dockerfile(name: str, **values: object) -> str:
    source = (cache.bundled("docker") / f"{name}.Dockerfile.j2").read_text()
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(source).render(values) + "\n"


class Images:
    def __init__(self, client: DockerClient, say: Say) -> None:
        self._client = client
        chosen = os.environ.get("SWE_TASKS_BASE_IMAGE")
        self.base = chosen or (OWN_BASE if self.id_of(OWN_BASE) else PUBLIC_BASE)
        self._base_id = self.id_of(self.base) or self._pull(say)
        self._dockerfile = render_dockerfile("runtime", base=self._base_id)
        self.identity = content_name("", self._dockerfile)

    def id_of(self, name: str) -> str | None:
        try:
            return str(self._client.images.get(name).id)
        except ImageNotFound:
            return None

    def target(self) -> Target:
        """The base image's Python, which decides the wheels that the host downloads."""
        file = cache.path("images", f"{self.identity}.json")
        if not file.exists():
            try:
                said = self._client.containers.run(
                    self._base_id,
                    ["-c", _DESCRIBE],
                    entrypoint="python3",
                    network_mode="none",
                    remove=True,
                    labels=[LABEL],
                )
            except APIError as error:
                raise MachineError(
                    f"python3 does not start in the base image {self.base}: {error.explanation}. "
                    "Name an image with Python 3.11 or later in SWE_TASKS_BASE_IMAGE."
                ) from None
            cache.write(file, said.decode())
        target = Target(*json.loads(file.read_text()))
        if target.version < (3, 11):
            raise MachineError(
                f"the base image {self.base} has Python {target.python}. "
                "Name one with 3.11 or later in SWE_TASKS_BASE_IMAGE."
            )
        return target

    @staticmethod
    def runtime_tag(environment: Environment) -> str:
        return f"swe-tasks-runtime:{environment.key}"

    def build_runtime(self, environment: Environment, target: Target, say: Say) -> None:
        """The wheels are downloaded on the host, so the build needs no package index."""
        tag = self.runtime_tag(environment)
        if not self.id_of(tag):
            download(environment.wheels, target, say)
            say("building the image")
            pins = "".join(f"{wheel.requirement}\n" for wheel in environment.wheels)
            files: dict[str, Path | str] = {"Dockerfile": self._dockerfile, "wheels/pins.txt": pins}
            self.build(tag, files | {f"wheels/{w.filename}": w.path for w in environment.wheels})

    def build(self, tag: str, files: Mapping[str, Path | str], *, on_ours: bool = False) -> None:
        """Build from a context of `files`: each a file or folder to copy, or a text.

        An image that is built on one of ours inherits its label, which saves a step.
        """
        with cache.scratch() as folder, (folder / "context.tar").open("w+b") as context:
            with tarfile.open(fileobj=context, mode="w") as archive:
                for name, content in files.items():
                    if isinstance(content, str):
                        (folder / "text").write_text(content)
                    archive.add(folder / "text" if isinstance(content, str) else content, name)
            context.seek(0)
            last_lines: deque[str] = deque(maxlen=12)
            for step in self._client.api.build(
                fileobj=context,
                custom_context=True,
                tag=tag,
                rm=True,
                forcerm=True,
                decode=True,
                labels=None if on_ours else {LABEL: "image"},
            ):
                last_lines.append(step.get("stream", ""))
                if "error" in step:
                    raise MachineError(
                        f"could not build the image {tag} on {self.base}: {step['error']}\n"
                        f"{''.join(last_lines).strip()}\nThe base image needs python3 with venv, "
                        "and either apt-get with a network or bash, git, g++ and make."
                    )

    def _pull(self, say: Say) -> str:
        say(f"Looking for the base image {self.base}.")
        try:
            return str(self._client.images.pull(self.base).id)
        except APIError as error:
            raise MachineError(
                f"the base image {self.base} is not here, and could not be pulled. "
                f"Make one without a registry with {cache.bundled('docker') / 'make-base-image'}, "
                "name your own in SWE_TASKS_BASE_IMAGE, or use --runner local. "
                f"Docker said: {error.explanation}"
            ) from None


def remove_images(client: DockerClient) -> int:
    """Remove the images that we have built and no container uses. Base images stay."""
    removed = 0
    for image in client.images.list(filters={"label": f"{LABEL}=image"}):
        for name in image.tags or [str(image.id)]:
            with contextlib.suppress(APIError):
                client.images.remove(name)
                removed += 1
    return removed
