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
    for release in releases:
        try:
            wheels = runner.environment(resolve([release], None)).wheels
        except (MachineError, TaskError) as error:
            # Not every release is built for every Python and processor, or is on every index.
            logger.info("leaving out %s: %s", release, error)
            errors.append(error)
            continue
        download(wheels, runner.python_platform, progress)
        share = equal_share(wheels[0].path, profile.project.layout, snapshot)
        logger.info("%.0f%% of the sources of %s equal the commit's", 100 * share, release)
        ranked.append(RankedWheel(release, share))
        if len(ranked) == _WHEELS_COMPARED:
            break
    if not ranked:
        raise MachineError(f"no wheel of {profile.repo} can be had: {errors[0]}")
    return sorted(ranked, key=lambda wheel: -wheel.share)


def equal_share(wheel: Path, layout: dict[str, str], snapshot: Snapshot) -> float:
    """The share of a wheel's Python files and headers that are just as the snapshot has them."""
    to_repository = {installed: path for path, installed in layout.items()}
    with ZipFile(wheel) as archive:
        members = [item for item in archive.infolist() if item.filename.endswith(_SOURCE_SUFFIXES)]
    equal = 0
    for member in members:
        file = snapshot.get(translate_path(member.filename, to_repository) or "")
        if file and zlib.crc32(file.data) == member.CRC:
            equal += 1
    return equal / max(len(members), 1)
