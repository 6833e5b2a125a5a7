"""The settings that say where packages are looked for, as a part of the key of cached pins."""

import configparser
import contextlib
import os
import re
import sys
from pathlib import Path

from platformdirs import site_config_dir, user_config_path

_PIP_SETTINGS = ("index-url", "extra-index-url", "find-links", "no-index")
_VARIABLES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_NO_INDEX"),
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"),
    *("UV_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE_NEWER", "UV_PRERELEASE", "UV_RESOLUTION"),
    *("UV_FORK_STRATEGY", "UV_TORCH_BACKEND"),
)
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")


def index_settings() -> list[str]:
    """A line for each such setting of pip or uv, without passwords, which may change daily.

    It reads pip's files itself, as starting pip would slow down every cached run.
    """
    lines = [f"{name}={os.environ[name]}" for name in _VARIABLES if os.environ.get(name)]
    for file in _pip_files():
        parser = configparser.RawConfigParser()
        with contextlib.suppress(configparser.Error, UnicodeError):  # pip will complain of it
            parser.read(file)
        for section in parser.sections():
            for name, value in parser.items(section):
                if name.replace("_", "-").removeprefix("--") in _PIP_SETTINGS:
                    lines.append(f"{section}.{name}={value}")
    return [_USER_AND_PASSWORD.sub("", line) for line in lines]


def _pip_files() -> list[Path]:
    """Where pip may find its configuration."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    folders = [
        *site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep),
        "/etc",
        os.path.expanduser("~/.pip"),
        os.path.expanduser("~/.config/pip"),
        str(user_config_path("pip", appauthor=False, roaming=True)),
        sys.prefix,
    ]
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    files = [Path(folder, name) for folder in folders]
    return [*files, Path(named)] if named else files
