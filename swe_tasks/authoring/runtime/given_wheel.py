"""Read the wheel that `--wheel` names: a release, a file or a URL."""

import os
from pathlib import Path
from urllib.parse import urlparse
from zipfile import is_zipfile

from pydantic import ValidationError

from swe_tasks.errors import UsageError
from swe_tasks.runners.commands import without_credentials
from swe_tasks.runners.own_wheels import fetch_wheel, wheel_at
from swe_tasks.task.manifest import Runtime

_FORMS = "Give a release such as paddlepaddle==3.0.0rc0, or the path or URL of a .whl file."


def given_wheel(text: str) -> Runtime:
    """A runtime with just the keys that name the wheel. A file or a URL goes into the cache."""
    text = text.strip()
    if "://" in text:
        if urlparse(text).username:
            raise UsageError(
                "--wheel holds a password, which task.toml would keep. "
                "Download the wheel, and give its path."
            )
        return _own_wheel(text)
    if text.lower().endswith(".whl") or os.sep in text:
        file = Path(os.path.abspath(os.path.expanduser(text)))
        if not file.is_file():
            raise UsageError(f"--wheel {text}: there is no such file. {_FORMS}")
        return _own_wheel(str(file))
    try:
        return Runtime(wheel=text)
    except ValidationError:
        raise UsageError(f"--wheel {text} names no one wheel. {_FORMS}") from None


def _own_wheel(source: str) -> Runtime:
    shown = without_credentials(source)
    try:
        wheel_at(source, "")
    except ValueError:
        raise UsageError(
            f"--wheel {shown} is not named like a wheel, such as "
            "paddlepaddle-0.0.0-cp311-cp311-linux_x86_64.whl. Keep the name that its build gave it."
        ) from None
    wheel = fetch_wheel(source)
    if not is_zipfile(wheel.path):
        raise UsageError(f"--wheel {shown} is cut short, or is no wheel. Get or build it again.")
    release = f"{wheel.name}=={wheel.version}"
    return Runtime(wheel=release, wheel_source=source, wheel_sha256=wheel.sha256)
