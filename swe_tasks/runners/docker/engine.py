"""The connection to the Docker engine, and its failures in our terms."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import urllib3
from docker.context.api import ContextAPI
from docker.context.config import get_current_context_name
from docker.credentials.errors import StoreError
from docker.errors import APIError, DockerException, StreamParseError
from docker.models.containers import Container
from docker.types import LogConfig

import docker
from swe_tasks import settings
from swe_tasks.errors import MachineError

logger = logging.getLogger(__name__)

LABEL = "swe-tasks"  # on each image and container that we make
# The SDK lets the errors of its HTTP library through. Those of `requests` are OSErrors.
ENGINE_ERRORS = (DockerException, OSError, urllib3.exceptions.HTTPError)


def connect() -> docker.DockerClient:
    """Connect to the engine of `DOCKER_HOST`, or else of the `docker` command's context."""
    address = _address()
    if address.startswith("ssh://") and not find_spec("paramiko"):
        raise MachineError(
            f"the Docker engine at {address} can't be reached without paramiko",
            "Run `pip install paramiko`, or use --runner local.",
        )
    # It warns of a missing credential helper, and then raises the same.
    warnings.filterwarnings("ignore", module="docker.credentials.store")
    try:
        return docker.from_env(version="auto", timeout=600, max_pool_size=64)
    except Exception as error:  # the SDK lets the errors of paramiko and of TLS through
        logger.debug("could not connect to %s", address, exc_info=True)
        raise _connection_error(address, error) from None


def _address() -> str:
    """Where Docker's client will look for the engine."""
    if settings.current().docker_host:
        return settings.current().docker_host
    name = settings.current().docker_context or get_current_context_name()
    remedy = "Choose one from `docker context ls`, or set DOCKER_HOST."
    try:
        context = ContextAPI.get_context(name)
    except Exception as error:  # it raises a plain one for a damaged file
        raise MachineError(f"the Docker context {name} can't be read: {error}", remedy) from None
    if context is None:  # the client would silently take the default engine
        raise MachineError(f"there is no Docker context {name}", remedy)
    return "its default socket" if name == "default" else str(context.Host)


def _connection_error(address: str, error: BaseException) -> MachineError:
    """The error for a failed connection, after the first of the exceptions that led to it."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    if isinstance(error, PermissionError):
        return MachineError(
            f"this user may not use the Docker engine at {address}",
            "Join the `docker` group, or use --runner local.",
        )
    if isinstance(error, (FileNotFoundError, ConnectionError, TimeoutError)):
        return MachineError(
            f"no Docker engine answers at {address}",
            "Start Docker or set DOCKER_HOST, or use --runner local.",
        )
    return MachineError(
        f"the Docker engine at {address} can't be used: {str(error).rstrip('.')}",
        "Check DOCKER_HOST and `docker context ls`, or use --runner local.",
    )


@contextlib.contextmanager
def talking_to_engine() -> Iterator[None]:
    """Turn the errors that Docker's client raises in the block into `MachineError`."""
    try:
        yield
    except APIError as error:
        raise MachineError(
            f"the Docker engine refused: {error.explanation}", "Mend that, or use --runner local."
        ) from None
    except StoreError as error:
        raise _credentials_error(error) from None
    except DockerException as error:
        if isinstance(error.__cause__, StoreError):
            raise _credentials_error(error.__cause__) from None
        raise MachineError(
            f"Docker failed: {str(error).rstrip('.')}", "Mend that, or use --runner local."
        ) from None
    except (*ENGINE_ERRORS, StreamParseError) as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            raise  # not the engine, but this machine's own disk
        raise MachineError(
            f"the Docker engine stopped answering ({type(error).__name__})",
            "Check that it is running, then run again.",
        ) from None


def _credentials_error(error: StoreError) -> MachineError:
    return MachineError(
        f"Docker's credential helper failed: {str(error).rstrip('.')}",
        "Mend it, or take it out of `credsStore` and `credHelpers` in Docker's config.json.",
    )


def reported_error(message: dict[str, Any]) -> str:
    """The error in one message of a build or a pull, or "". Its HTTP status has said 200 by then.

    API 1.48 deprecates `error` for `errorDetail`.
    """
    detail = message.get("errorDetail") or {}
    return str(detail.get("message") or message.get("error") or detail or "")


def create_logged_container(
    client: docker.DockerClient, image: str, entrypoint: str, arguments: list[str]
) -> Container:
    """A container without a network, whose `logs` can be read whatever the engine's log driver."""
    return client.containers.create(
        image,
        arguments,
        entrypoint=entrypoint,
        network_mode="none",
        labels=[LABEL],
        log_config=LogConfig(type="json-file"),
    )
