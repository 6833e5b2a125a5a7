"""Read the facts that a community folder states in prose. What is unclear becomes a note."""

import contextlib
import re
import unicodedata
from dataclasses import dataclass
from datetime import date

from ..errors import TaskError
from ..task.evidence import Note
from ..task.folder import ENVIRONMENT_README, INSTRUCTION, MANIFEST, PROPOSAL, README, Task
from ..task.manifest import Device

_NAME = re.compile(r"([A-Za-z0-9-]+?)__?(.+?)-(\d+)([-_+]\d{3,})*")
# `- Key: value`, with or without its bullet or number, or the table row `| Key | value |`.
_FIELD = re.compile(r"^[ \t>|*+-]*(?:\d+[.)、])?([^:|\n]{2,40})[:|](.*)$", re.MULTILINE)
_COMMIT = re.compile(r"[\s`*\[]*([0-9a-f]{40})\b", re.IGNORECASE | re.ASCII)
_PULL = re.compile(r"github\.com/([\w.-]+/[\w.-]+)/pull/(\d+)", re.ASCII)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DATES = (
    r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)",
    rf"{_MONTH} +(?P<day>\d\d?),? +([\d:]{{5,8}} +)?(?P<year>\d{{4}})",
    rf"(?P<day>\d\d?) +{_MONTH},? +(?P<year>\d{{4}})",
)
_HARDWARE = r"resources?( scope)?|hardware|device( scope)?|资源需求|执行后端|设备范围|硬件.*"
# A clause that names a device only to say that it isn't needed.
_NOT_NEEDED = re.compile(r"\b(no|not|without|optional)\b|无需|不需|不是|不作为|暂不|可选", re.ASCII)
_DEVICES: dict[Device, str] = {"cpu": "cpu", "cuda": "gpu|cuda|显卡", "xpu": "xpu"}
_IN_DOUBT = re.compile(
    r"cpu|n['\u2019]t|\b(no|un|never|if|may|can)|free|0 *x? *gpu|[无不非否没未免可]", re.ASCII
)
# There are too many ways to say "no GPU" to list, so text in doubt may have only these words.
_PLAIN = re.compile(
    rf"(?:{'|'.join(_DEVICES.values())}|[a-z][1-9]\d+|[1-9]x?|and|an?|or|only|one|single|multi"
    r"|nvidia|is|require[sd]|needs|needed|verified with|需要|单卡|多卡|[和或张\s`*_+&/.-])*+"
)


@dataclass(frozen=True)
class Facts:
    repo: str
    title: str
    pr: int | None
    base_commit: str | None
    merged: date | None
    device: Device
    notes: list[Note]


def task_id(folder_name: str) -> str:
    """The name with two underscores after the owner, where it has one."""
    found = _NAME.fullmatch(folder_name)
    is_short = found and "__" not in folder_name
    return folder_name.replace("_", "__", 1) if is_short else folder_name


def read_facts(task: Task) -> Facts:
    documents = _Documents(task)
    name = _NAME.fullmatch(task.id)
    links = [
        m
        for value in documents.values("(.* )?pr ?(links?|url|链接)?")
        for m in _PULL.finditer(value)
    ]
    repos = [value.strip("` ") for value in documents.values("repo(sitory)?")]
    repos = [repo for repo in repos if re.fullmatch(r"[\w.-]+/[\w.-]+", repo)]
    repos += [link[1] for link in links] + ([f"{name[1]}/{name[2]}"] if name else [])
    if not repos:
        documents.note("unknown-repo", f"No document names the repository. Set it in {MANIFEST}.")
    prs = list(dict.fromkeys(([int(name[3])] if name else []) + [int(link[2]) for link in links]))
    if len(prs) > 1:
        listed = ", ".join(map(str, prs))
        documents.note("several-prs", f"It names pull requests {listed}. The first is recorded.")
    titles = [title.strip("` ") for title in documents.values("(pr )?(titles?|标题)")]
    titles += re.findall(r"^# +(.+)", documents.read(INSTRUCTION), re.MULTILINE)
    return Facts(
        repo=repos[0] if repos else "",
        title=next(filter(None, titles), task.id).replace("` / `", " / "),
        pr=prs[0] if prs else None,
        base_commit=_base_commit(documents),
        merged=next(filter(None, map(_date, documents.values(r"merged?( \w+)?|合入\w+"))), None),
        device=_device(documents),
        notes=documents.notes,
    )


class _Documents:
    def __init__(self, task: Task) -> None:
        self._task = task
        self.notes: list[Note] = []
        text = "\n".join(map(self.read, (README, ENVIRONMENT_README, PROPOSAL)))
        # Only a key's own colon is narrowed, so that a title keeps its punctuation.
        text = re.sub(r"(?m)^([^:|\n]*?)\N{FULLWIDTH COLON}", r"\1:", text)
        self._fields = [
            (" ".join(re.sub("[`*_-]", " ", key).lower().split()), value.strip(" \t|*"))
            for key, value in _FIELD.findall(text)
        ]

    def read(self, name: str) -> str:
        try:
            return "\n".join(self._task.text(name).splitlines()) if self._task.has(name) else ""
        except TaskError as error:
            self.note("unreadable", str(error))
            return ""

    def values(self, key: str) -> list[str]:
        return [value for name, value in self._fields if re.fullmatch(key, name)]

    def note(self, code: str, message: str) -> None:
        self.notes.append(Note(code=code, message=message))


def _base_commit(documents: _Documents) -> str | None:
    """Only a hash that opens its field counts: those after it are the merge's, or a build's."""
    found = map(_COMMIT.match, documents.values("base commit"))
    commits = sorted({commit[1].lower() for commit in found if commit})
    if len(commits) == 1:
        return commits[0]
    problem = (
        f"The documents name different base commits: {', '.join(commits)}. Keep one."
        if commits
        else "No document gives the base commit's 40 digits. Add them, after `- Base commit: `."
    )
    documents.note("unknown-base", problem)
    return None


def _date(text: str) -> date | None:
    for found in filter(None, (re.search(spelling, text.lower()) for spelling in _DATES)):
        month = found["month"]
        with contextlib.suppress(ValueError):
            number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month)
            return date(int(found["year"]), number, int(found["day"]))
    return None


def _device(documents: _Documents) -> Device:
    """The one device that suits every statement. An accelerator must be asked for plainly."""
    statements = documents.values(_HARDWARE)
    readings = [_needed(statement) for statement in statements]
    readings += [
        ({"cuda" if re.match(r"\W*(yes|是)", answer, re.IGNORECASE) else "cpu"}, True)
        for answer in documents.values("gpu required")
    ]
    needs = [need for need, _ in readings if need]
    if any(re.match(r"\W*(windows|macos)", statement, re.IGNORECASE) for statement in statements):
        documents.note("other-system", "It asks for another system than Linux, where tests run.")
    shared = set.intersection(*needs) if needs else set()
    if shared == {"cpu"} or (len(shared) == 1 and (shared, True) in readings):
        return shared.pop()
    if statements or needs:
        said = "; ".join(dict.fromkeys(statements))
        message = f'The hardware is unclear ({said}). Set `device` in {MANIFEST}, if not "cpu".'
        documents.note("unknown-device", message)
    return "cpu"


def _needed(statement: str) -> tuple[set[Device], bool]:
    """The devices that may each do, and whether that is said plainly.

    "CPU + GPU" needs the GPU. "cpu / cuda" takes either, and so may any prose that names both.
    """
    clauses = re.split(r"[;,()。]", unicodedata.normalize("NFKC", statement).lower())
    denials = [clause for clause in clauses if _NOT_NEEDED.search(clause) and _named(clause)]
    text = " ".join(clause for clause in clauses if clause not in denials)
    named = _named(text) - (_named(" ".join(denials)) - {"cpu"})
    is_plain = bool(_PLAIN.fullmatch(text)) or not _IN_DOUBT.search(text)
    is_choice = not is_plain or re.search(r"/|\bor\b|或", text)
    return named if is_choice else (named - {"cpu"} or named), is_plain


def _named(text: str) -> set[Device]:
    return {device for device, words in _DEVICES.items() if re.search(words, text)}
