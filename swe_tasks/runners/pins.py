"""Resolve requirements to hashed pins, for Python 3.11 and later on Linux."""

import hashlib
import logging
import os
import re
import sys
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from swe_tasks import cache
from swe_tasks.errors import MachineError, TaskError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.task.lock import Pin, Resolution
from swe_tasks.task.manifest import MANIFEST

from .commands import without_credentials
from .indexes import index_settings, run_uv_on_indexes

logger = logging.getLogger(__name__)

_SUPPORTED_WHEEL = re.compile(
    r"-(py[\d.py]+-none|cp3\d+-abi3|cp3(1[1-9])-(cp3\2|none))"  # pure, or for CPython 3.11 or later
    r"-(any|(many)?linux\w*_(x86_64|aarch64).*)\.whl$"
)
_RESOLVER_OPTIONS = ("--universal", "--python-version=3.11", "--only-binary=:all:")
_ALWAYS_TRUE_MARKER = "python_full_version >= '3.11'"


def resolve(requirements: list[str], implied: list[str] | None) -> Resolution:
    """Pin `requirements` and `implied` (what we add, such as pytest), with all that they need.

    If `implied` is None, only `requirements` are pinned, without what they need.
    The answer is cached, so that tasks without a lock stay on one environment.
    """
    rules = [_RESOLVER_OPTIONS, _SUPPORTED_WHEEL.pattern]
    file = cache.path("pins", content_hash(".json", requirements, implied, index_settings(), rules))
    if cached := cache.read(file, Resolution):
        return cached
    with cache.lock(file.name):
        if cached := cache.read(file, Resolution):  # whoever held the lock has written it
            return cached
        if implied is None:
            pins = _compile(requirements, with_dependencies=False)
        else:
            pins = _compile([*requirements, *implied], with_dependencies=True)
        resolution = Resolution(requirements=lock_key(requirements, implied), pins=pins)
        cache.write(file, resolution.model_dump_json())
        return resolution


def lock_key(requirements: list[str], implied: list[str] | None) -> list[str]:
    """The key of a resolution in `base.lock`.

    It leaves out what `implied` holds, so that a change of ours does not make locks stale.
    """
    if implied is None:
        return ["--no-deps", *requirements]
    return list(requirements)


def parse_pins(pylock: str) -> list[Pin]:
    """The pins in the text of a `pylock.toml`, each with only the wheels that we can use."""
    return [_parse_pin(package) for package in tomllib.loads(pylock).get("packages", [])]


def _compile(requirements: list[str], *, with_dependencies: bool) -> list[Pin]:
    logger.info("resolving %s", without_credentials(", ".join(requirements)))
    options = [
        *_RESOLVER_OPTIONS,
        f"--python={sys.executable}",
        "--format=pylock.toml",
        "--generate-hashes",
    ]
    if not with_dependencies:
        options.append("--no-deps")
    done = run_uv_on_indexes("pip", "compile", "-", *options, stdin="\n".join(requirements))
    if done.returncode == 0:
        return parse_pins(done.stdout)

    stderr = " ".join(done.stderr.split())
    # uv also finds no solution if it can't reach an index, which is not the task's fault.
    index_failed = re.search(r"index lookups|could not be queried", stderr)
    if "No solution found" in stderr and not index_failed:
        raise TaskError(
            "its requirements can't be met from wheels", f"Correct them. {stderr}", file=MANIFEST
        )
    raise MachineError(
        f"could not look up {', '.join(requirements)}",
        f"Check the network and the package index (PIP_INDEX_URL), then run again. {stderr}",
    )


def _parse_pin(package: dict[str, Any]) -> Pin:
    wheels = {}
    for wheel in package.get("wheels", []):
        path = wheel.get("path") or unquote(urlparse(wheel["url"]).path)
        filename = os.path.basename(path)
        if not _SUPPORTED_WHEEL.search(filename):
            continue
        sha256 = wheel.get("hashes", {}).get("sha256")
        if not sha256:  # uv gives none for a wheel in a local folder
            sha256 = hashlib.sha256(Path(path).read_bytes()).hexdigest()
        wheels[filename] = sha256
    marker = package.get("marker", "")
    if marker == _ALWAYS_TRUE_MARKER:
        marker = ""
    return Pin(name=package["name"], version=package["version"], marker=marker, wheels=wheels)
