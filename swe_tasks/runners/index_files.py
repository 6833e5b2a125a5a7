"""Download one file of a package index into the cache, without pip.

pip would run a source distribution's code on the host, and it needs a hash that we may not have.
"""

import hashlib
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

from swe_tasks import cache
from swe_tasks.errors import MachineError

from .commands import without_credentials
from .indexes import read_pip_config, request_options
from .wheels import Wheel

_SILENCE_SECONDS = 60


def filename_of(place: str) -> str:
    """The name of the file at a URL or a path."""
    return Path(_path_of(place)).name


def fetch_file(name: str, version: str, place: str) -> Wheel:
    """Bring the file at a URL or a path into the cache, and hash it."""
    with cache.scratch() as folder:
        copy = folder / "file"
        try:
            if place.startswith(("http://", "https://")):
                _download(place, copy)
            else:
                shutil.copyfile(_path_of(place), copy)
        except OSError as error:
            raise MachineError(
                f"could not download {name} {version}: {without_credentials(str(error))}",
                "Check the network and the package index (PIP_INDEX_URL), then run again.",
            ) from None
        with copy.open("rb") as source:
            sha256 = hashlib.file_digest(source, "sha256").hexdigest()
        file = Wheel(name, version, filename_of(place), sha256)
        file.path.parent.mkdir(parents=True, exist_ok=True)
        copy.replace(file.path)
    cache.seal(file.path)
    return file


def _path_of(place: str) -> str:
    return unquote(urlparse(place).path) if "://" in place else place


def _download(url: str, target: Path) -> None:
    import requests  # slow to import, and rarely needed

    options = request_options(url, read_pip_config())
    # Some servers mark a .tar.gz as compressed for the way, and the hash is that of the file.
    headers = {"Accept-Encoding": "identity"}
    with (
        requests.get(url, headers=headers, stream=True, timeout=_SILENCE_SECONDS, **options) as got,
        target.open("wb") as sink,
    ):
        got.raise_for_status()
        shutil.copyfileobj(got.raw, sink)
