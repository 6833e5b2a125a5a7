"""Get the content of Git LFS files: from the user's clone, or else from the repository's server."""

import hashlib
import json
import logging
import re
import threading
from collections.abc import Collection
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

from pydantic import BaseModel, ValidationError

from swe_tasks import cache

from .addresses import public_url
from .lfs_pointers import Pointer
from .places import Place, UnavailableError, local_folder

logger = logging.getLogger(__name__)

_MEDIA_TYPE = "application/vnd.git-lfs+json"
_BATCH_SIZE = 100  # the most that servers take
_ANSWER_SECONDS = 10


class _Action(BaseModel):
    href: str
    header: dict[str, str] = {}


class _Offer(BaseModel):
    oid: str
    actions: dict[str, _Action] = {}


class _Batch(BaseModel):
    objects: list[_Offer]


class LfsStore:
    """Finds LFS files for one run, and asks for none twice. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures: dict[str, str] = {}  # the cause, by hash and by server

    def download(self, place: Place, server: str, pointers: Collection[Pointer]) -> None:
        """Bring into the cache what `place` lacks. `read` tells of each file that has failed."""
        with self._lock:
            wanted = {}
            for pointer in pointers:
                if pointer.sha256 not in self._failures and _find(place, pointer) is None:
                    wanted[pointer.sha256] = pointer
            waiting = list(wanted.values())
            for start in range(0, len(waiting), _BATCH_SIZE):
                self._download_batch(server, waiting[start : start + _BATCH_SIZE])

    def read(self, place: Place, pointer: Pointer) -> bytes:
        """A file's content. Raises `UnavailableError` if `download` could not get it."""
        content = _find(place, pointer)
        if content is None:
            raise UnavailableError(self._failures.get(pointer.sha256, "the clone lacks it"))
        return content

    def _download_batch(self, server: str, pointers: list[Pointer]) -> None:
        if server and server not in self._failures:
            logger.info("fetching %d LFS files from %s", len(pointers), server)
            try:
                actions = _ask_for(server, pointers)
                for pointer in pointers:
                    if pointer.sha256 in actions:
                        _save(actions[pointer.sha256], pointer)
            except (OSError, HTTPException, ValidationError, ValueError) as error:
                logger.debug("%s has failed", server, exc_info=error)
                said = str(error) if isinstance(error, OSError) else "its answer is malformed"
                self._failures[server] = f"{server} failed: {said}"
        cause = f"{server} lacks it" if server else "the clone lacks it"
        for pointer in pointers:
            if not _cached(pointer).exists():
                self._failures[pointer.sha256] = self._failures.get(server, cause)


def lfs_server(address: str, configured: str) -> str:
    """The URL of a repository's LFS server, or "". `configured` is `lfs.url` in its .lfsconfig."""
    if configured:
        server = public_url(configured) or ""
    else:
        url = public_url(address)
        server = f"{url.removesuffix('.git')}.git/info/lfs" if url else ""
    return re.sub("^git://", "https://", server)


def _cached(pointer: Pointer) -> Path:
    return cache.path("origins", f"{pointer.sha256}.lfs")


def _find(place: Place, pointer: Pointer) -> bytes | None:
    """The content, if this machine has it whole."""
    git_dirs = list(place.git_dirs)
    remote = local_folder(place.address)
    if remote and place.is_own:
        git_dirs += [remote / ".git", remote]
    name = pointer.sha256
    files = [folder / "lfs/objects" / name[:2] / name[2:4] / name for folder in git_dirs]
    for file in [*files, _cached(pointer)]:
        if file.is_file() and file.stat().st_size == pointer.size:
            content = file.read_bytes()
            if hashlib.sha256(content).hexdigest() == name:
                return content
    return None


def _ask_for(server: str, pointers: list[Pointer]) -> dict[str, _Action]:
    """How to download each file that the server has, by hash."""
    objects = [{"oid": pointer.sha256, "size": pointer.size} for pointer in pointers]
    body = json.dumps({"operation": "download", "transfers": ["basic"], "objects": objects})
    headers = {"Accept": _MEDIA_TYPE, "Content-Type": _MEDIA_TYPE}
    request = Request(f"{server}/objects/batch", body.encode(), headers)
    with urlopen(request, timeout=_ANSWER_SECONDS) as answer:
        offers = _Batch.model_validate_json(answer.read()).objects
    return {offer.oid: offer.actions["download"] for offer in offers if "download" in offer.actions}


def _save(action: _Action, pointer: Pointer) -> None:
    """Download a file into the cache, unless the server gives another than the pointer names."""
    if not action.href.startswith(("http://", "https://")):
        return
    request = Request(action.href)
    for name, value in action.header.items():
        request.add_unredirected_header(name, value)  # it may be a token
    with urlopen(request, timeout=_ANSWER_SECONDS) as answer:
        content = answer.read(pointer.size + 1)
    if hashlib.sha256(content).hexdigest() == pointer.sha256:
        with cache.creating(_cached(pointer)) as partial:
            partial.write_bytes(content)
