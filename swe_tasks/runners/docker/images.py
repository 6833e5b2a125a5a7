"""The base image, and the images that are built on it from the templates in `docker/`."""

import contextlib
import logging
import tarfile
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import jinja2
from docker.errors import APIError, ImageNotFound
from pydantic import BaseModel

from docker import DockerClient
from swe_tasks import cache, settings
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.runners.environment import Environment
from swe_tasks.runners.interpreters import install_interpreter
from swe_tasks.runners.sandbox import last_line
from swe_tasks.runners.wheels import ProgressFn, PythonPlatform, Wheel
from swe_tasks.task.lock import Interpreter

from .engine import LABEL, create_logged_container, reported_error

logger = logging.getLogger(__name__)

OWN_BASE = "swe-tasks-base"  # what docker/make-base-image makes
PUBLIC_BASE = "python:3.11-slim"

_OWN_PYTHON = "/opt/runtime/python"
_DESCRIBE_PYTHON = """
import json, platform
library, version = platform.libc_ver()
glibc = version if library == "glibc" else ""
target = {"python": platform.python_version(), "machine": platform.machine(), "glibc": glibc}
print(json.dumps({"target": target}))
"""


class _Description(BaseModel):
    """What `_DESCRIBE_PYTHON` prints."""

    target: PythonPlatform


def render_dockerfile(name: str, **values: object) -> str:
    """Fill in the template `docker/<name>.Dockerfile.j2`."""
    loader = jinja2.FileSystemLoader(cache.bundled("docker"))
    environment = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return environment.get_template(f"{name}.Dockerfile.j2").render(values, label=LABEL) + "\n"


def own_python_dockerfiles() -> list[str]:
    """How an image with a task's own Python is built, for the tags that depend on that."""
    return [
        render_dockerfile("python", base="", folder=_OWN_PYTHON),
        render_dockerfile("own-runtime", parent=""),
    ]


class Images:
    """Finds or pulls the base image, and builds images on it."""

    def __init__(self, client: DockerClient, progress: ProgressFn) -> None:
        self._client = client
        self.base = settings.current().base_image
        if not self.base:
            self.base = OWN_BASE if self.id_of(OWN_BASE) else PUBLIC_BASE
        self._base_id = self.id_of(self.base) or self._pull(progress)
        self._dockerfile = render_dockerfile("runtime", base=self._base_id)
        # It covers the base image too, as the Dockerfile names that by its id.
        self.identity = content_hash("", self._dockerfile, own_python_dockerfiles())
        logger.info("the base image is %s (%s)", self.base, self._base_id)

    def id_of(self, name: str) -> str | None:
        """The id of an image, or None if the engine does not have it."""
        try:
            return str(self._client.images.get(name).id)
        except ImageNotFound:
            return None

    def python_platform(self) -> PythonPlatform:
        """The base image's Python, which decides the wheels that the host downloads."""
        file = cache.path("images", content_hash(".json", self._base_id, _DESCRIBE_PYTHON))
        description = cache.read(file, _Description)
        if description is None:
            description = self._describe_python()
            cache.write(file, description.model_dump_json())
        target = description.target
        if target.version < (3, 11):
            raise MachineError(
                f"the base image {self.base} has Python {target.python}",
                "Name one with 3.11 or later in SWE_TASKS_BASE_IMAGE.",
            )
        return target

    @staticmethod
    def runtime_tag(environment: Environment) -> str:
        """The name of the image that holds an environment."""
        return f"swe-tasks-runtime:{environment.key}"

    def build_runtime(
        self, environment: Environment, wheels: list[Wheel], pip: Wheel | None
    ) -> None:
        """Build an environment's image. One with its own Python is installed by that `pip`."""
        pins = "".join(f"{wheel.requirement}\n" for wheel in wheels)
        files: dict[str, Path | str] = {"Dockerfile": self._dockerfile, "wheels/pins.txt": pins}
        for wheel in wheels:
            files[f"wheels/{wheel.filename}"] = wheel.path
        if environment.interpreter and pip:
            parent = self._build_python(environment.interpreter)
            files["Dockerfile"] = render_dockerfile("own-runtime", parent=parent)
            files["wheels/installer/pip.whl"] = pip.path
        self.build(self.runtime_tag(environment), files)

    def _build_python(self, interpreter: Interpreter) -> str:
        """Build the image that the runtimes on an interpreter share, and return its name."""
        tag = f"swe-tasks-python:{content_hash('', self.identity, interpreter.packages)}"
        with cache.lock(tag), cache.scratch() as folder:
            if not self.id_of(tag):
                install_interpreter(interpreter, folder / "python", runs_at=_OWN_PYTHON)
                dockerfile = render_dockerfile("python", base=self._base_id, folder=_OWN_PYTHON)
                self.build(tag, {"Dockerfile": dockerfile, "python": folder / "python"})
        return tag

    def build_tools(self) -> str:
        """Build the image that has all of a runtime but its wheels, and return its name."""
        tag = f"swe-tasks-tools:{self.identity}"
        with cache.lock(tag):
            if not self.id_of(tag):
                self.build(tag, {"Dockerfile": render_dockerfile("tools", base=self._base_id)})
        return tag

    def build(self, tag: str, files: Mapping[str, Path | str]) -> None:
        """Build an image from a context of `files`: each a file or folder to copy, or a text."""
        logger.info("building the image %s", tag)
        with cache.scratch() as folder, (folder / "context.tar").open("w+b") as context:
            _write_context(context, files, folder)
            context.seek(0)
            steps = self._client.api.build(
                fileobj=context,
                custom_context=True,
                tag=tag,
                rm=True,
                forcerm=True,
                decode=True,
            )
            last_lines: deque[str] = deque(maxlen=12)
            for step in steps:
                logger.debug("%s: %s", tag, step)
                last_lines.append(step.get("stream", ""))
                if error := reported_error(step):
                    raise MachineError(
                        f"could not build the image {tag} on {self.base}: {error}\n"
                        f"{''.join(last_lines).strip()}\nThe base image needs python3 with venv, "
                        "and either apt-get with a network or bash, git, g++ and make."
                    )

    def _describe_python(self) -> _Description:
        """Ask the base image's Python what it is."""
        arguments = ["-c", _DESCRIBE_PYTHON]
        container = create_logged_container(self._client, self._base_id, "python3", arguments)
        try:
            container.start()
            if container.wait()["StatusCode"] == 0:
                printed = container.logs(stderr=False).decode(errors="replace")
                return _Description.model_validate_json(last_line(printed))
            problem = last_line(container.logs().decode(errors="replace"))
        except APIError as error:
            problem = str(error.explanation)
        finally:
            container.remove(force=True)  # also one that never started
        raise MachineError(
            f"python3 does not start in the base image {self.base}: {problem}",
            "Name an image with Python 3.11 or later in SWE_TASKS_BASE_IMAGE.",
        )

    def _pull(self, progress: ProgressFn) -> str:
        """Pull the base image, and return its id."""
        progress(f"Looking for the base image {self.base}.")
        try:
            for message in self._client.api.pull(self.base, stream=True, decode=True):
                logger.debug("%s: %s", self.base, message)
                if problem := reported_error(message):
                    raise self._pull_error(problem)
            return str(self._client.images.get(self.base).id)
        except APIError as error:
            raise self._pull_error(str(error.explanation)) from None

    def _pull_error(self, problem: str) -> MachineError:
        return MachineError(
            f"the base image {self.base} is not here, and could not be pulled",
            f"Make one without a registry with {cache.bundled('docker') / 'make-base-image'}, "
            "name your own in SWE_TASKS_BASE_IMAGE, or use --runner local. "
            f"Docker said: {problem}",
        )


def _write_context(context: IO[bytes], files: Mapping[str, Path | str], scratch: Path) -> None:
    """Write `files` to `context` as a tar archive."""
    text_file = scratch / "text"
    with tarfile.open(fileobj=context, mode="w") as archive:
        for name, content in files.items():
            if isinstance(content, str):
                text_file.write_text(content)
                archive.add(text_file, name)
            else:
                archive.add(content, name)


def remove_images(client: DockerClient) -> int:
    """Remove the images that we have built and no container uses, and return how many.

    Base images stay.
    """
    removed = 0
    for image in client.images.list(filters={"label": f"{LABEL}=image"}):
        for name in image.tags or [str(image.id)]:
            with contextlib.suppress(APIError):
                client.images.remove(name)
                removed += 1
    return removed
