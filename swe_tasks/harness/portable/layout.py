"""Where test runners look for modules and configuration."""

import os
import re
from pathlib import Path
from typing import List

PYTEST_INTERNALS = ("_pytest", "pluggy")  # the packages behind `pytest`
OWN_CONFIGURATION = ("pytest.ini", "pytest.toml", ".pytest.ini", ".pytest.toml")
# Files that other tools share with pytest. Only pytest is shown the base's version.
SHARED_CONFIGURATION = frozenset({"pyproject.toml", "setup.cfg", "tox.ini"})
RUNS_UNITTEST = re.compile(rb"\bunittest\.main\(|\bTextTestRunner\(")

_SECTION = re.compile(rb"^\[(?:tool[.:])?pytest\b.*\n(?:[^\[\n].*\n)*", re.MULTILINE)


def pytest_sections(text: bytes) -> List[bytes]:
    """The parts of a shared configuration file that are pytest's, without blank lines."""
    lines = filter(bytes.strip, text.splitlines())
    return _SECTION.findall(b"".join(line + b"\n" for line in lines))


def locate(name: str, import_roots: List[str]) -> str:
    """pytest's spelling of a dotted name such as `tests.test_io.Reader.test_empty`, or `name`."""
    parts = name.split(".")
    for root in import_roots:
        for length in range(len(parts), 0, -1):
            stem = os.path.abspath(Path(root, *parts[:length]))
            for file in filter(os.path.isfile, (f"{stem}/__init__.py", f"{stem}.py")):
                return "::".join([file, *parts[length:]])
    return name
