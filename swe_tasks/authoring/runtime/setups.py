"""The choices from which an environment follows, and those that worked for other commits."""

from datetime import date, timedelta
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from swe_tasks import cache
from swe_tasks.harness.contract.hashing import content_hash

_NEIGHBOURHOOD = timedelta(days=180)
_SHARED_FOR = timedelta(days=30)  # a commit may get the packages of so long before its day


class Setup(BaseModel):
    """What a search can change. The requirements follow from this, and from the project."""

    model_config = ConfigDict(frozen=True)

    as_of: date
    is_dated: bool = True  # False for an index that has no dates
    python: int | None = None  # the second number of its version; None: that of the day
    installs: bool = True  # the project is built, if it has a build
    added: tuple[str, ...] = ()  # packages beyond those that the project declares for its tests
    for_build: tuple[str, ...] = ()  # packages that its build imports, and does not declare
    left_out: tuple[str, ...] = ()  # packages for tests that can't be had
    undated: tuple[str, ...] = ()  # declared packages whose dates the index has lost
    command: str = ""  # how the tests are started, if not by pytest

    def but(self, **changes: object) -> "Setup":
        return self.model_copy(update=changes)


class _Memory(BaseModel):
    """What has worked for a repository, by the commit's day."""

    setups: dict[date, Setup] = {}


def neighbours_setup(repo: str, day: date) -> Setup | None:
    """What has worked for the nearest commit, fitted to `day`.

    A commit shares the packages of one shortly before it, and never gets later ones.
    """
    setups = (cache.read(_file(repo), _Memory) or _Memory()).setups
    nearest = min(setups, key=lambda other: abs(other - day), default=None)
    if nearest is None or abs(nearest - day) > _NEIGHBOURHOOD:
        return None
    setup = setups[nearest]
    shares_packages = day - _SHARED_FOR <= setup.as_of <= day
    # One commit's broken build says nothing of the next one's.
    return setup.but(as_of=setup.as_of if shares_packages else day, installs=True)


def remember(repo: str, day: date, setup: Setup) -> None:
    file = _file(repo)
    with cache.lock(file.name):
        memory = cache.read(file, _Memory) or _Memory()
        cache.write(file, _Memory(setups={**memory.setups, day: setup}).model_dump_json())


def _file(repo: str) -> Path:
    return cache.path("results", content_hash(".json", "setups", repo))
