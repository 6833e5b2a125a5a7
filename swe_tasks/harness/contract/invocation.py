"""One call of a test runner, as policy/invocations.py reads it and a worker carries it out."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

_EXCLUDING_OPTIONS = ("--ignore", "--ignore-glob", "--deselect")


@dataclass(frozen=True)
class Invocation:
    """A run of tests, in pytest's terms."""

    args: list[str]
    cwd: str
    env: dict[str, str]
    first_paths: list[str] = field(default_factory=list)  # what Python would put on sys.path
    flags: list[str] = field(default_factory=list)  # Python's own, such as -Werror
    main: str | None = None  # a file whose `__main__` block runs first
    argv: list[str] = field(default_factory=list)  # for that block
    handovers: int = 0  # how many of that block's calls of a test runner have been dealt with
    from_main: bool = False  # that block has given `args` to pytest.main()
    unittest: bool = False  # unittest's loader says which of a file's tests run
    keywords: list[str] = field(default_factory=list)  # unittest's -k
    pattern: str | None = None  # unittest's -p

    def named_paths(self) -> list[Path]:
        """The existing folders and Python files that the arguments select, each once."""
        paths = []
        for previous, argument in zip(["", *self.args], self.args):
            if not argument or previous in _EXCLUDING_OPTIONS:
                continue
            name = argument.partition("::")[0]
            path = Path(os.path.abspath(Path(self.cwd, name)))
            if os.path.isdir(path) or (path.suffix == ".py" and os.path.isfile(path)):
                paths.append(path)
        return list(dict.fromkeys(paths))
