"""Compare a dataset's lists of tests with ours."""

from typing import Literal

from pydantic import BaseModel

from swe_tasks.harness.contract.job import Phase
from swe_tasks.harness.contract.report import Outcome
from swe_tasks.task.manifest import Tests
from swe_tasks.text import gist
from swe_tasks.verdict.classify import Category, classify
from swe_tasks.verdict.models import TaskResult

from .spellings import PublishedNames

Seen = Category | Literal["skipped", "changing-id", "ignored", "not-collected", "not-run"]


class Missing(BaseModel):
    """A test of a published list that ours lacks, and what it did here."""

    published: str
    test: str | None = None  # our id for it
    seen: Seen
    base: list[Outcome] = []
    fixed: list[Outcome] = []
    detail: str = ""  # how it failed, or why it is ignored


class ListComparison(BaseModel):
    """One published list beside ours."""

    published: int
    ours: int
    missing: list[Missing]
    extra: list[str]  # our tests that no published name stands for

    @property
    def is_same(self) -> bool:
        return not (self.missing or self.extra)


def compare_list(
    published: list[str], ours: list[str], names: PublishedNames, result: TaskResult, tests: Tests
) -> ListComparison:
    """A name that fits several tests agrees if one of them is in our list."""
    published = list(dict.fromkeys(published))
    our_tests = set(ours)
    named: set[str] = set()
    missing = []
    for name in published:
        found = names.find(name)
        named.update(found)
        if not found:
            missing.append(_describe_absent(name, result))
        elif our_tests.isdisjoint(found):
            missing.append(_describe(name, found[0], result, tests))
    extra = [test for test in ours if test not in named]
    return ListComparison(published=len(published), ours=len(ours), missing=missing, extra=extra)


def _describe_absent(name: str, result: TaskResult) -> Missing:
    """A test that we lack. If its name has its file, that may be known not to load."""
    file, separator, _ = name.partition("::")
    if not (separator and file in result.tests):
        return Missing(published=name, seen="not-run")
    failure = result.failures.get(file, {}).get("fixed", "")
    return Missing(published=name, seen="not-collected", detail=gist(failure))


def _describe(name: str, test: str, result: TaskResult, tests: Tests) -> Missing:
    outcomes = result.tests.get(test)
    if outcomes is None:
        cause = tests.ignored_because.get(test, "")
        return Missing(published=name, test=test, seen="ignored", detail=cause)
    seen: Seen = classify(outcomes) or "skipped"
    if test in result.changing_ids:
        seen = "changing-id"
    elif seen == "fail-to-pass" and test in result.pass_to_pass:
        seen = "order-dependent"
    detail = ""
    failures = result.failures.get(test, {})
    phase: Phase = "fixed" if "fixed" in failures else "base"
    if phase in failures:
        detail = gist(failures[phase], getattr(outcomes, phase))
    return Missing(
        published=name,
        test=test,
        seen=seen,
        base=outcomes.base,
        fixed=outcomes.fixed,
        detail=detail,
    )
