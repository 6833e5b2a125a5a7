"""Whether the instruction names a hidden test, or holds the hash of a commit."""

import ast
import re
from collections.abc import Iterable, Iterator

from swe_tasks.task.folder import INSTRUCTION
from swe_tasks.task.patch import Patch

from .changed_modules import ChangedModule
from .findings import Finding, warning
from .syntax import last_name

# Not a part of a longer word, a UUID, a colour or a number such as 0x7f3a9c01 or 1.5e-3.
_HASH = re.compile(r"(?<![\w#\\-])(?<!\d\.)(?P<digits>[0-9a-f]{7,40})(?![\w-])", re.ASCII)
_ANNOUNCES_HASH = re.compile(
    r"(\b(commits?|sha|revision|rev|cherry-pick|git show)|提交)[\s:：`'\"/=(]*$",  # noqa: RUF001
    re.IGNORECASE,
)
# A version such as 7.1+d3c91f9 or v3.9:db3ff76, a container's prompt, or a diff's header.
_BEFORE_OTHER_HASH = re.compile(r"(\+/?|\w:|root@|^index (\w+\.\.)?)$")
_NUMBER = re.compile(r"\d+(e\d+)?")
_MD5_LENGTH = 32
_LINK_TO_A_COMMIT = "/commit/"  # that is `instruction-leaks-pr`


def check_test_ids(
    text: str, tests: list[ChangedModule], code: list[ChangedModule], fail_to_pass: Iterable[str]
) -> Iterator[Finding]:
    """Find each line that names an F2P test, or a test or test file that the patch brings."""
    names: set[str] = set()
    for module in tests:
        names.update(_hidden_names(module))
    for test in fail_to_pass:
        name = test.partition("[")[0].rpartition("::")[2]
        if name.startswith("test_"):
            names.add(name)
    for module in code:  # the product may have a `test_client` of its own
        for node in ast.walk(module.after):
            names.discard(getattr(node, "name", None) or last_name(node))
    patterns = {name: re.compile(rf"\b{re.escape(name)}\b", re.ASCII) for name in sorted(names)}
    for number, line in enumerate(text.split("\n"), 1):
        named = [name for name, pattern in patterns.items() if pattern.search(line)]
        if named:
            last = max(named, key=line.rindex)  # the narrowest part of an id
            message = f"It names `{last}`, of the hidden tests. Describe the behaviour instead."
            yield warning("instruction-leaks-test", INSTRUCTION, message, number)


def _hidden_names(module: ChangedModule) -> Iterator[str]:
    """The names of a file's new or changed tests, of its new classes, and its own if it is new."""
    before = _tests(module.before.body)
    after = _tests(module.after.body)
    for name, versions in after.items():
        if name in ("test", "Test") or versions == before.get(name):
            continue
        if name not in before or name.startswith("test"):
            yield name
    stem = module.section.path.rpartition("/")[2].removesuffix(".py")
    if after and not module.section.old and "_" in stem.strip("_") and "test" in stem:
        yield stem


def _tests(body: list[ast.stmt]) -> dict[str, set[str]]:
    """The code of the tests of each name, as dumps. A class of tests has an empty set."""
    tests: dict[str, set[str]] = {}
    for node in body:
        if isinstance(node, ast.ClassDef):
            members = _tests(node.body)
            if members or (node.name.startswith("Test") and node.bases):
                tests.setdefault(node.name, set())
            for name, versions in members.items():
                tests.setdefault(name, set()).update(versions)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            is_fixture = any("fixture" in ast.dump(mark) for mark in node.decorator_list)
            if node.name.startswith("test") and not is_fixture:
                tests.setdefault(node.name, set()).add(ast.dump(node))
    return tests


def check_hashes(text: str, patches: list[Patch]) -> Iterator[Finding]:
    """Find each line with what looks like a commit's hash, and is no value of the patches."""
    code = b""
    for patch in patches:
        for section in patch.sections:
            code += b"".join(line for hunk in section.hunks for line in hunk.lines)
    for number, line in enumerate(text.split("\n"), 1):
        for found in _HASH.finditer(line):
            digits, before = found["digits"], line[: found.start()]
            if before.endswith(_LINK_TO_A_COMMIT):
                continue
            is_value = not _is_mixed(digits) or digits.encode() in code
            is_value = is_value or bool(_BEFORE_OTHER_HASH.search(before))
            if _ANNOUNCES_HASH.search(before) or not is_value:
                message = f"It holds the hash {digits}, which may lead to the fix. Remove it."
                yield warning("instruction-leaks-commit", INSTRUCTION, message, number)
                break


def _is_mixed(digits: str) -> bool:
    """Whether hexadecimal digits are neither a number, a word nor a checksum."""
    return not (_NUMBER.fullmatch(digits) or digits.isalpha() or len(digits) == _MD5_LENGTH)
