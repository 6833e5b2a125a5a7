"""Rank a project's released wheels by how like a commit they are. No test runs for this."""

import logging
import zlib
from datetime import date
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from swe_tasks.errors import MachineError, TaskError
from swe_tasks.harness.contract.paths import translate_path
from swe_tasks.profiles.profile import Profile
from swe_tasks.runners.pins import resolve
from swe_tasks.runners.runner import Runner
from swe_tasks.runners.wheels import ProgressFn, download
from swe_tasks.task.snapshot import Snapshot

logger = logging.getLogger(__name__)

_WHEELS_COMPARED = 3  # each is a download
_TWINS_SHARE = 0.98  # two wheels that share this much behave alike, so one is tried for both
_SOURCE_SUFFIXES = (".py", ".h")


class RankedWheel(NamedTuple):
    """A release, and the share of its source files that equal the commit's."""

    release: str
    share: float


def nearest_wheels(profile: Profile, day: date) -> list[str]:
    """The profile's releases, the one that was built nearest to `day` first."""
    return sorted(profile.releases, key=lambda wheel: abs(profile.releases[wheel] - day))


def rank_wheels(
    profile: Profile,
    day: date,
    snapshot: Snapshot,
    build: str,
    runner: Runner,
    progress: ProgressFn,
) -> list[RankedWheel]:
    """The few releases nearest to `day` that can take `build`, the most like `snapshot` first.

    A date alone misleads, as a release is built from a branch that was cut weeks before.
    """
    releases = nearest_wheels(profile, day)
    if build == "graft":
        releases = [release for release in releases if release not in profile.cannot_graft]
    ranked: list[RankedWheel] = []
    errors = []
    sources: dict[str, dict[str, int]] = {}
    for release in releases:
        try:
            wheels = runner.environment(resolve([release], None)).wheels
        except (MachineError, TaskError) as error:
            # Not every release is built for every Python and processor, or is on every index.
            logger.info("leaving out %s: %s", release, error)
            errors.append(error)
            continue
        download(wheels, runner.python_platform, progress)
        sources[release] = _source_checksums(wheels[0].path)
        share = _equal_share(sources[release], profile.project.layout, snapshot)
        logger.info("%.0f%% of the sources of %s equal the commit's", 100 * share, release)
        ranked.append(RankedWheel(release, share))
        if len(ranked) == _WHEELS_COMPARED:
            break
    if not ranked:
        raise MachineError(f"no wheel of {profile.repo} can be had: {errors[0]}")
    distinct: list[RankedWheel] = []
    # Of twins, the earlier one stays. It holds fewer fixes, and serves more commits.
    for wheel in sorted(ranked, key=lambda wheel: profile.releases[wheel.release]):
        if not any(_are_twins(sources[wheel.release], sources[kept.release]) for kept in distinct):
            distinct.append(wheel)
    return sorted(distinct, key=lambda wheel: (-wheel.share, releases.index(wheel.release)))


def _source_checksums(wheel: Path) -> dict[str, int]:
    """The CRC of each of a wheel's Python files and headers, which its table of contents has."""
    with ZipFile(wheel) as archive:
        members = archive.infolist()
    return {item.filename: item.CRC for item in members if item.filename.endswith(_SOURCE_SUFFIXES)}


def _equal_share(sources: dict[str, int], layout: dict[str, str], snapshot: Snapshot) -> float:
    """The share of a wheel's `sources` that are just as the snapshot has them."""
    to_repository = {installed: path for path, installed in layout.items()}
    equal = 0
    for name, checksum in sources.items():
        file = snapshot.get(translate_path(name, to_repository) or "")
        if file and zlib.crc32(file.data) == checksum:
            equal += 1
    return equal / max(len(sources), 1)


def _are_twins(one: dict[str, int], other: dict[str, int]) -> bool:
    return len(one.items() & other.items()) >= _TWINS_SHARE * len(one.keys() | other.keys())
