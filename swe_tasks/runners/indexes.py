"""The settings that say where packages are looked for, as a part of the key of cached pins."""

import ast
import configparser
import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

from platformdirs import site_config_dir, user_config_path

from .commands import log_command

_PIP_SETTINGS = ("index-url", "extra-index-url", "find-links", "no-index")
_VARIABLES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_NO_INDEX"),
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"),
    *("UV_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE_NEWER", "UV_PRERELEASE", "UV_RESOLUTION"),
    *("UV_FORK_STRATEGY", "UV_TORCH_BACKEND"),
)
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_PIP_SETTING = re.compile(r"^(:env:|global|download)\.([\w-]+)=(.*)$", re.MULTILINE)
_UV_OPTION_FOR_PIP_SETTING = {
    "index-url": "--default-index",
    "extra-index-url": "--index",
    "find-links": "--find-links",
}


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


def uv_index_options(pip_config: str) -> list[str]:
    """The options that make uv look where pip will, from the output of `pip config list`.

    They must agree, as uv resolves and pip downloads.
    """
    # In reverse order the sections are global, download, :env:. The later one wins, as in pip.
    rows = sorted(_PIP_SETTING.findall(pip_config), reverse=True)
    pip_settings = {name: ast.literal_eval(value) for _section, name, value in rows}
    options = ["--index-strategy=unsafe-best-match"]  # as pip chooses
    for name, option in _UV_OPTION_FOR_PIP_SETTING.items():
        places = pip_settings.get(name, "").split()
        options += [f"{option}={place}" for place in places if _is_url_or_exists(place)]
    if pip_settings.get("no-index", "").lower() in ("1", "true", "yes"):
        options.append("--no-index")
    return options


def read_pip_config() -> str:
    command = [sys.executable, "-I", "-m", "pip", "config", "list"]
    log_command(command)
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def _is_url_or_exists(place: str) -> bool:
    """Whether uv can take this place. It fails on a missing folder, which pip passes over."""
    return "://" in place or os.path.exists(place)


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
