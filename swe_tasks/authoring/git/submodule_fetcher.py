"""Fetch submodules' commits into the cache. What fails is not tried again in the same run."""

import contextlib
import os
import re
import signal
import subprocess
import threading
from pathlib import Path
from urllib.parse import urlsplit

from swe_tasks import cache
from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.task.git import Repo, init_bare

from .addresses import public_url, without_credentials
from .places import UnavailableError
from .repository import fetch, find_commit, open_repo, update_cached_clone

ANSWER_SECONDS = 10
_STALL_SECONDS = 60


class SubmoduleFetcher:
    """Fetches for one run. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures: dict[str, str] = {}  # the cause, by address
        self._silent_hosts: set[str] = set()
        self._whole_clones: dict[str, Path] = {}

    def git_dir_with(self, address: str, commit: str) -> Path:
        """A repository in the cache that has `commit`. `address` is on another machine."""
        folder = cache.path("origins", content_hash(".git", "pinned", without_credentials(address)))
        with self._lock, cache.lock(folder.name):
            if not folder.exists():
                with cache.creating(folder) as partial:
                    init_bare(partial)
            with open_repo(folder) as repo:
                if find_commit(repo, _ref(commit)):
                    return folder
                if address in self._whole_clones:
                    return self._whole_clones[address]
                if address not in self._failures:
                    try:
                        return self._fetch(repo, address, commit)
                    except UnavailableError as error:
                        self._failures[address] = str(error)
                raise UnavailableError(self._failures[address])

    def _fetch(self, repo: Repo, address: str, commit: str) -> Path:
        repo.git.update_environment(
            GIT_HTTP_LOW_SPEED_LIMIT="1", GIT_HTTP_LOW_SPEED_TIME=str(_STALL_SECONDS)
        )
        url = self._url_that_answers(repo, address)
        with contextlib.suppress(MachineError):  # some servers give only what a ref names
            fetch(repo, url, f"{commit}:{_ref(commit)}", options=["--depth=1"])
            return Path(repo.git_dir)
        try:
            self._whole_clones[address] = update_cached_clone(url)
        except MachineError as error:
            raise UnavailableError(error.cause) from None
        return self._whole_clones[address]

    def _url_that_answers(self, repo: Repo, address: str) -> str:
        cause = ""
        for url in _urls_to_try(address):
            host = urlsplit(public_url(url) or "").netloc
            cause = f"{host} does not answer"
            if host in self._silent_hosts:
                continue
            try:
                refusal = _refusal(repo, url)
            except subprocess.TimeoutExpired:
                self._silent_hosts.add(host)
                continue
            if not refusal:
                return url
            cause = f"git can't read {public_url(url)}: {without_credentials(refusal)}"
        raise UnavailableError(cause)


def _ref(commit: str) -> str:
    """The ref that shows a commit to be fetched whole, and keeps git from pruning it."""
    return f"refs/pinned/{commit}"


def _urls_to_try(address: str) -> list[str]:
    """HTTPS comes first: old commits name git://, which hosts have closed, and ssh needs a key."""
    if address.startswith(("http://", "https://")):
        return [address]
    https = re.sub(r"^git://([^/:]+/)", r"https://\1", public_url(address) or address)
    return list(dict.fromkeys([https, address]))


def _refusal(repo: Repo, url: str) -> str:
    """git's first line on why it can't read `url`, or "". git itself would wait for minutes."""
    command = ["git", "ls-remote", "--", url, "HEAD"]
    # In a session of its own, ssh can't prompt, and git's helpers can be ended with it.
    running = repo.git.execute(command, as_process=True, start_new_session=True)
    process = running.proc
    assert process is not None
    try:
        _, stderr = process.communicate(timeout=ANSWER_SECONDS)
    except BaseException:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        raise
    if process.returncode == 0:
        return ""
    first_line = stderr.decode(errors="replace").strip().partition("\n")[0]
    return first_line.removeprefix("fatal: ").rstrip(". \r") or "it failed"
