"""Put questions to a project's build backend. That runs its code, so a sandbox does it."""

import logging
from collections.abc import Callable
from dataclasses import replace
from email import message_from_string
from email.message import Message
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from swe_tasks.errors import TaskError
from swe_tasks.harness.contract.backend import BackendAnswer
from swe_tasks.harness.contract.job import Job, ProjectConfig
from swe_tasks.harness.contract.report import JobReport

logger = logging.getLogger(__name__)

# Does a job in an environment that has these requirements.
RunFn = Callable[[list[str], Job], JobReport]


class BackendError(TaskError):
    """A project's build backend has failed. `log` is what it has printed."""

    def __init__(self, log: str) -> None:
        super().__init__(f"the build backend failed: {log}")
        self.log = log


class Description(NamedTuple):
    """What a backend says of its project."""

    build_requires: list[str]
    metadata: Message
    tests_require: list[str]

    @property
    def requires(self) -> list[str]:
        """The lines of `Requires-Dist`, those of extras included."""
        return valid_requirements(self.metadata.get_all("Requires-Dist", []))


def tree_job(origin: Path | None) -> Job:
    """A job that has a tree to ask about, and no patch or test."""
    return Job(
        phase="base",
        repeats=[],
        build="install",
        build_command="",
        project=ProjectConfig(),
        origin=origin.name if origin else "",
        snapshot_is_runtime_wheel=False,
        base={},
        test_patch_files={},
        changes={},
        script=None,
        test_files=[],
        protected=[],
        ignore=[],
        timeout=0,
    )


def describe(run: RunFn, job: Job, build_requires: list[str]) -> Description:
    """Ask for the metadata of the job's tree. A backend may first ask for more to build with."""
    job = replace(job, question="describe")
    answer = _answer(run(build_requires, job))
    more = [text for text in valid_requirements(answer.requires) if text not in build_requires]
    if more and not answer.metadata:
        answer = _answer(run([*build_requires, *more], job))
    if not answer.metadata:
        raise BackendError(answer.failure)
    return Description(
        build_requires=[*build_requires, *more],
        metadata=message_from_string(answer.metadata),
        tests_require=valid_requirements(answer.tests_require),
    )


def build_wheel(run: RunFn, job: Job, build_requires: list[str]) -> BackendAnswer:
    """Have the job's tree built into a wheel, which the answer names."""
    job = replace(job, question="wheel")
    return _answer(run(build_requires, job))


def valid_requirements(lines: list[str]) -> list[str]:
    """Those of `lines` that a package index can supply, each in its usual spelling."""
    valid = []
    for line in lines:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            logger.info("leaving out %r, which is no requirement", line)
            continue
        if not requirement.url:
            valid.append(str(requirement))
    return valid


def _answer(report: JobReport) -> BackendAnswer:
    if report.failure or not report.answer:
        raise BackendError(report.failure[1] if report.failure else report.build_log)
    return report.answer
