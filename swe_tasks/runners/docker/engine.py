"""The connection to the Docker engine, and its failures in our terms."""

import contextlib
from collections.abc import Iterator

import urllib3
from docker.errors import APIError, DockerException

import docker
from swe_tasks import settings
from swe_tasks.errors import MachineError

LABEL = "swe-tasks"  # on each image and container that we make
# The SDK lets the errors of its HTTP library through. Those of `requests` are OSErrors.
ENGINE_ERRORS = (DockerException, OSError, urllib3.exceptions.HTTPError)


def connect() -> docker.DockerClient:
    """Connect to the engine that `DOCKER_HOST` names, or to the default one."""
    try:
        return docker.from_env(version="auto", timeout=600, max_pool_size=64)
    except DockerException as error:
        address = settings.current().docker_host or "its default socket"
        if "Permission denied" in str(error):
            raise MachineError(
                f"this user may not use the Docker engine at {address}",
                "Join the `docker` group, or use --runner local.",
            ) from None
        raise MachineError(
            f"no Docker engine answers at {address}",
            "Start Docker or set DOCKER_HOST, or use --runner local.",
        ) from None


@contextlib.contextmanager
def talking_to_engine() -> Iterator[None]:
    """Turn the errors that Docker's client raises in the block into `MachineError`."""
    try:
        yield
    except APIError as error:
        raise MachineError(
            f"the Docker engine refused: {error.explanation}", "Mend that, or use --runner local."
        ) from None
    except ENGINE_ERRORS as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            raise  # not the engine, but this machine's own disk
        raise MachineError(
            f"the Docker engine stopped answering ({type(error).__name__})",
            "Check that it is running, then run again.",
        ) from None
