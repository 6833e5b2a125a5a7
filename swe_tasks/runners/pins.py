"""Resolve requirements to hashed pins, for Python 3.11 and later on Linux."""

import ast
import hashlib
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from .. import cache
from ..errors import MachineError, TaskError
from ..harness.store import content_name
from ..task.lock import Pin, Resolution

_SUPPORTED = re.compile(
    r"-(py[\d.py]+-none|cp3\d+-abi3|cp3(1[1-9])-(cp3\2|none))"
    r"-(any|(many)?linux\w*_(x86_64|aarch64).*)\.whl$"
)
_PIP_TO_UV = {
    "index-url": "--default-index",
    "extra-index-url": "--index",
    "find-links": "--find-links",
}


def uv(*arguments: str | Path, text: str = "") -> subprocess.CompletedProcess[str]:
    from uv import find_uv_bin

    command = [
        find_uv_bin(),
        "--no-config",
        "--quiet",
        "--no-python-downloads",
        *map(str, arguments),
    ]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    return subprocess.run(command, input=text, env=env, capture_output=True, text=True, check=False)


def resolve(requirements: list[str], implied: list[str] | None) -> Resolution:
    """Pins for `requirements` and `implied`; or, with None, for `requirements` without their needs.

    The answer is kept, so that tasks without a lock stay on one environment.
    """
    file = cache.path("pins", content_name(".json", requirements, implied))
    if kept := cache.read(file, Resolution):
        return kept
    with cache.lock(file.name):
        if kept := cache.read(file, Resolution):
            return kept
        pins = _compile([*requirements, *(implied or [])], alone=implied is None)
        resolution = Resolution(requirements=label(requirements, implied), pins=pins)
        cache.write(file, resolution.model_dump_json())
        return resolution


def label(requirements: list[str], implied: list[str] | None) -> list[str]:
    """What a lock files a resolution under. Changes to what we imply don't outdate it."""
    return ["--no-deps"] * (implied is None) + requirements


def _compile(requirements: list[str], *, alone: bool) -> list[Pin]:
    done = uv(
        *("pip", "compile", "-", "--universal", "--python-version=3.11", "--only-binary=:all:"),
        *("--python", sys.executable, "--format=pylock.toml", "--generate-hashes"),
        *_index_options(),
        *["--no-deps"] * alone,
        text="\n".join(requirements),
    )
    if not done.returncode:
        return [_pin(package) for package in tomllib.loads(done.stdout).get("packages", [])]
    said = " ".join(done.stderr.split())
    if "No solution found" in said and not re.search(r"index lookups|could not be queried", said):
        raise TaskError(
            f"task.toml: its requirements can't be met from wheels. Correct them. {said}"
        )
    raise MachineError(
        f"could not look up {', '.join(requirements)}. Check the network and the package index "
        f"(PIP_INDEX_URL), then run again. {said}"
    )


def _index_options() -> list[str]:
    """pip does the downloading, so uv must look where pip will."""
    command = [sys.executable, "-I", "-m", "pip", "config", "list"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    rows = re.findall(r"^(:env:|global|download)\.([\w-]+)=(.*)$", listing, re.MULTILINE)
    settings = {key: ast.literal_eval(value) for _, key, value in sorted(rows, reverse=True)}
    options = ["--index-strategy=unsafe-best-match"]  # as pip chooses
    for key, option in _PIP_TO_UV.items():
        places = settings.get(key, "").split()
        options += [f"{option}={p}" for p in places if "://" in p or os.path.exists(p)]
    return options + ["--no-index"] * (settings.get("no-index", "").lower() in ("1", "true", "yes"))


def _pin(package: dict[str, Any]) -> Pin:
    wheels = {}
    for wheel in package.get("wheels", []):
        place = wheel.get("path") or unquote(urlparse(wheel["url"]).path)
        name, sha256 = os.path.basename(place), wheel.get("hashes", {}).get("sha256")
        if _SUPPORTED.search(name):
            wheels[name] = sha256 or hashlib.sha256(Path(place).read_bytes()).hexdigest()
    marker = package.get("marker", "").removeprefix("python_full_version >= '3.11'")
    marker = package["marker"] if marker else ""
    return Pin(name=package["name"], version=package["version"], marker=marker, wheels=wheels)
