"""Read the facts that a community folder states in prose. What is unclear becomes a note."""

import re
from dataclasses import dataclass
from datetime import date

from swe_tasks.task.folder import INSTRUCTION, MANIFEST, Task
from swe_tasks.task.manifest import Device
from swe_tasks.task.notes import Note

from .documents import Documents
from .hardware import read_device

# Such as Owner__Repo-12. It may have one underscore, and the numbers of more pull requests.
_FOLDER_NAME = re.compile(r"(?P<owner>[A-Za-z0-9-]+?)__?(?P<name>.+?)-(?P<pr>\d+)([-_+]\d{3,})*")
_REPO = re.compile(r"[\w.-]+/[\w.-]+")
_PR_LINK = re.compile(r"github\.com/(?P<repo>[\w.-]+/[\w.-]+)/pull/(?P<pr>\d+)", re.ASCII)
_COMMIT = re.compile(r"[\s`*\[]*([0-9a-f]{40})\b", re.IGNORECASE | re.ASCII)
_HEADING = re.compile(r"^# +(.+)", re.MULTILINE)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DATE_SPELLINGS = (
    r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)",
    rf"{_MONTH} +(?P<day>\d\d?),? +([\d:]{{5,8}} +)?(?P<year>\d{{4}})",
    rf"(?P<day>\d\d?) +{_MONTH},? +(?P<year>\d{{4}})",
)


@dataclass(frozen=True)
class Facts:
    """What a folder's name and documents say of its task."""

    repo: str  # owner/name, or empty if unknown
    title: str
    pr: int | None
    base_commit: str | None
    merged: date | None
    device: Device
    notes: list[Note]


def task_id(folder_name: str) -> str:
    """The name with two underscores after the owner, where it has one."""
    if _FOLDER_NAME.fullmatch(folder_name) and "__" not in folder_name:
        return folder_name.replace("_", "__", 1)
    return folder_name


def read_facts(task: Task) -> Facts:
    """Read the facts from a copy of a community folder."""
    documents = Documents(task)
    return Facts(
        repo=_repo(documents, task.id),
        pr=_pull_request(documents, task.id),
        title=_title(documents, task.id),
        base_commit=_base_commit(documents),
        merged=_merge_day(documents),
        device=read_device(documents),
        notes=documents.notes,
    )


def _repo(documents: Documents, folder_name: str) -> str:
    """The repository: from its own field, or the pull request's link, or the folder's name."""
    for value in documents.values("repo(sitory)?"):
        repo = value.strip("` ")
        if _REPO.fullmatch(repo):
            return repo
    links = _pr_links(documents)
    if links:
        return links[0]["repo"]
    named = _FOLDER_NAME.fullmatch(folder_name)
    if named:
        return f"{named['owner']}/{named['name']}"
    documents.note("unknown-repo", f"No document names the repository. Set it in {MANIFEST}.")
    return ""


def _pull_request(documents: Documents, folder_name: str) -> int | None:
    """The pull request's number: from the folder's name, or else the first link."""
    numbers = [int(link["pr"]) for link in _pr_links(documents)]
    named = _FOLDER_NAME.fullmatch(folder_name)
    if named:
        numbers.insert(0, int(named["pr"]))
    numbers = list(dict.fromkeys(numbers))
    if not numbers:
        return None
    if len(numbers) > 1:
        listed = ", ".join(map(str, numbers))
        documents.note("several-prs", f"It names pull requests {listed}. The first is recorded.")
    return numbers[0]


def _pr_links(documents: Documents) -> list[re.Match[str]]:
    links: list[re.Match[str]] = []
    for value in documents.values("(.* )?pr ?(links?|url|链接)?"):
        links += _PR_LINK.finditer(value)
    return links


def _title(documents: Documents, folder_name: str) -> str:
    """The title: from its own field, or the instruction's heading, or the folder's name."""
    titles = [value.strip("` ") for value in documents.values("(pr )?(titles?|标题)")]
    titles += _HEADING.findall(documents.read(INSTRUCTION))
    title = next(filter(None, titles), folder_name)
    return title.replace("` / `", " / ")  # the field may list several, each as code


def _base_commit(documents: Documents) -> str | None:
    """The base commit, if the documents agree on one."""
    commits = set()
    for value in documents.values("base commit"):
        # Only a hash that opens its field counts: those after it are the merge's, or a build's.
        found = _COMMIT.match(value)
        if found:
            commits.add(found[1].lower())
    if len(commits) == 1:
        return commits.pop()
    if commits:
        listed = ", ".join(sorted(commits))
        problem = f"The documents name different base commits: {listed}. Keep one."
    else:
        problem = (
            "No document gives the base commit's 40 digits. Add them, after `- Base commit: `."
        )
    documents.note("unknown-base", problem)
    return None


def _merge_day(documents: Documents) -> date | None:
    for value in documents.values(r"merged?( \w+)?|合入\w+"):
        day = _find_date(value)
        if day:
            return day
    return None


def _find_date(text: str) -> date | None:
    """The date in `text`, by the first spelling that gives a day of the calendar."""
    for spelling in _DATE_SPELLINGS:
        found = re.search(spelling, text.lower())
        if not found:
            continue
        month = found["month"]
        month_number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month)
        try:
            return date(int(found["year"]), month_number, int(found["day"]))
        except ValueError:
            continue
    return None
