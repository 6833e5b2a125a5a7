"""Where packages are looked for: pip's settings, which uv is made to follow."""

import ast
import configparser
import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from platformdirs import site_config_dir, user_config_path

from swe_tasks.errors import MachineError

from .commands import log_command, pip_environment, run_uv, without_credentials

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
_UV_INDEX_VARIABLES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")
_TRUE_WORDS = ("1", "on", "t", "true", "y", "yes")
_SECTIONS = ("global", "download", ":env:")  # the later one wins, as in pip
_REFUSAL = re.compile(r"401 Unauthorized|403 Forbidden")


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


def run_uv_on_indexes(*arguments: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    """Run a `uv pip` command with pip's indexes and certificates. The caller checks the end.

    Its stderr has the resolver's log.
    Raises `MachineError` if it finds no solution while an index refuses to answer.
    """
    pip_config = read_pip_config()
    settings = _parse_settings(pip_config)
    options = uv_index_options(pip_config)
    variables = {**_uv_variables(settings), "RUST_LOG": "uv_resolver::resolver=debug"}
    done = run_uv(*arguments, *options, stdin=stdin, variables=variables)
    if done.returncode != 0 and "No solution found" in done.stderr:
        for index in _indexes(settings):
            _check_access(index, settings)
    return done


def uv_index_options(pip_config: str) -> list[str]:
    """The options that make uv look where pip will, from the output of `pip config list`.

    They must agree, as uv resolves and pip downloads.
    """
    settings = _parse_settings(pip_config)
    options = ["--index-strategy=unsafe-best-match"]  # as pip chooses
    for name, option in _UV_OPTION_FOR_PIP_SETTING.items():
        places = settings.get(name, "").split()
        options += [f"{option}={place}" for place in places if _is_url_or_exists(place)]
    if _has_no_index(settings):
        options.append("--no-index")
    return options + _trusted_host_options(settings)


def read_pip_config() -> str:
    """The output of `pip config list`."""
    command = [sys.executable, "-I", "-m", "pip", "config", "list"]
    log_command(command)
    done = subprocess.run(
        command, env=pip_environment(), capture_output=True, text=True, check=False
    )
    if done.returncode != 0:  # going on would ask another index than the user's
        said = without_credentials(" ".join((done.stdout + done.stderr).split()))
        raise MachineError("pip can't read its configuration", f"Correct it. {said}")
    return done.stdout


def request_options(url: str, pip_config: str) -> dict[str, Any]:
    """The options that make `requests` fetch a file of an index as pip would."""
    settings = _parse_settings(pip_config)
    wanted = urlparse(url)
    options: dict[str, Any] = {}
    for index in map(urlparse, _indexes(settings)):
        is_same_server = index.netloc.rpartition("@")[2] == wanted.netloc
        if index.username and is_same_server and index.scheme == wanted.scheme:
            options["auth"] = (unquote(index.username), unquote(index.password or ""))
    if {wanted.hostname, wanted.netloc} & set(settings.get("trusted-host", "").split()):
        options["verify"] = False
    elif "cert" in settings:
        options["verify"] = os.path.expanduser(settings["cert"])
    if "client-cert" in settings:
        options["cert"] = os.path.expanduser(settings["client-cert"])
    if "proxy" in settings:
        options["proxies"] = {"all": settings["proxy"]}
    return options


def _parse_settings(pip_config: str) -> dict[str, str]:
    """The settings that hold for `pip download`, by name. pip passes over an empty one."""
    rows = sorted(_PIP_SETTING.findall(pip_config), key=lambda row: _SECTIONS.index(row[0]))
    settings = {}
    for _section, name, quoted in rows:
        value = ast.literal_eval(quoted)
        if value:
            settings[name] = value
    return settings


def _has_no_index(settings: dict[str, str]) -> bool:
    return settings.get("no-index", "").lower() in _TRUE_WORDS


def _trusted_host_options(settings: dict[str, str]) -> list[str]:
    return [f"--allow-insecure-host={host}" for host in settings.get("trusted-host", "").split()]


def _uv_variables(settings: dict[str, str]) -> dict[str, str]:
    """The variables that make uv connect as pip will."""
    variables = {}
    if "cert" in settings:
        authorities = os.path.expanduser(settings["cert"])
        variables["SSL_CERT_DIR" if os.path.isdir(authorities) else "SSL_CERT_FILE"] = authorities
    if "client-cert" in settings:
        variables["SSL_CLIENT_CERT"] = os.path.expanduser(settings["client-cert"])
    if "proxy" in settings:
        variables["HTTP_PROXY"] = variables["HTTPS_PROXY"] = settings["proxy"]
    return variables


def _indexes(settings: dict[str, str]) -> list[str]:
    """The indexes on a server that the user has set."""
    if _has_no_index(settings):
        return []
    values = [settings.get("index-url", ""), settings.get("extra-index-url", "")]
    values += [os.environ.get(name, "") for name in _UV_INDEX_VARIABLES]
    return [place for place in " ".join(values).split() if re.search(r"https?://", place)]


def _check_access(index: str, settings: dict[str, str]) -> None:
    """Raise `MachineError` if `index` does not let us look a package up.

    Where uv weighs several indexes as pip does, it takes a refusal for "no such package". It
    tells them apart when it asks one alone.
    """
    options = [
        f"--default-index={index}",
        "--index-strategy=first-index",
        "--no-cache",
        f"--python={sys.executable}",
        *_trusted_host_options(settings),
    ]
    no_release = "pip==0.0.0"  # so that only a listing is fetched
    done = run_uv(
        "pip", "compile", "-", *options, stdin=no_release, variables=_uv_variables(settings)
    )
    shown = without_credentials(index)
    refusal = _REFUSAL.search(done.stderr)
    if refusal:
        raise MachineError(
            f"the package index {shown} answers {refusal[0]}",
            "Check its user name and password, then run again.",
        )
    if done.returncode != 0 and "No solution found" not in done.stderr:
        said = without_credentials(" ".join(done.stderr.split()))
        raise MachineError(f"could not ask the package index {shown}", f"Run again. {said}")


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
