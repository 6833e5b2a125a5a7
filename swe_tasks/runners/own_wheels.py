"""Bring a wheel that no index has, such as a nightly or self-built one, into the cache."""

import hashlib
import shutil
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path

from packaging.utils import parse_wheel_filename

from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.task.lock import Pin, Resolution
from swe_tasks.task.manifest import wheel_filename

from .commands import without_credentials
from .wheels import Wheel

_SILENCE_SECONDS = 60


def wheel_at(source: str, sha256: str) -> Wheel:
    """The wheel that a URL or a path names. Raises `ValueError` if that is no wheel's name."""
    filename = wheel_filename(source)
    name, version, *_ = parse_wheel_filename(filename)
    return Wheel(name, str(version), filename, sha256)


def fetch_wheel(source: str) -> Wheel:
    """Copy or download the wheel at a URL or a path into the cache."""
    url = source if "://" in source else Path(source).resolve().as_uri()
    with cache.scratch() as folder, (folder / "wheel").open("w+b") as copy:
        try:
            with urllib.request.urlopen(url, timeout=_SILENCE_SECONDS) as response:
                shutil.copyfileobj(response, copy)
        except (OSError, HTTPException, ValueError) as error:
            raise MachineError(
                f"could not get the wheel {without_credentials(source)}: {error}",
                "Check the address, or download the wheel and give its path.",
            ) from None
        copy.seek(0)
        wheel = wheel_at(source, hashlib.file_digest(copy, "sha256").hexdigest())
        wheel.path.parent.mkdir(parents=True, exist_ok=True)
        (folder / "wheel").replace(wheel.path)
    cache.seal(wheel.path)
    return wheel


def pins_with(
    wheel: Wheel, requirements: list[str], resolve: Callable[[list[str]], Resolution]
) -> Resolution:
    """The pins of a cached wheel, of what it needs and of `requirements`. They name no path."""
    resolution = resolve([f"{wheel.name} @ {wheel.path.as_uri()}", *requirements])
    own = Pin(name=wheel.name, version=wheel.version, wheels={wheel.filename: wheel.sha256})
    others = [pin for pin in resolution.pins if pin.name != wheel.name]
    return resolution.model_copy(update={"pins": [own, *others]})
