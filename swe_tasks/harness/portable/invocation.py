"""One call of a test runner, as policy/invocations.py reads it and a worker carries it out."""

import os
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional, Sequence

_EXCLUDING_OPTIONS = ("--ignore", "--ignore-glob", "--deselect")


class Invocation(NamedTuple):
    """A call of pytest, of `python -m unittest`, or of a script that starts tests."""

    args: List[str]  # for pytest; for the others, the paths of their tests
    cwd: str
    env: Dict[str, str]
    first_paths: Sequence[str] = ()  # what Python would put on sys.path
    flags: Sequence[str] = ()  # Python's own, such as -Werror
    argv: Sequence[str] = ()  # what follows the program's name
    unittest: bool = False
    uses_pytest: bool = True  # if not, its tests must not find pytest's imports made
    script: Optional[str] = None  # the file that runs as `__main__`
    module: str = ""  # the script's name, if it was given to -m
    is_own_runner: bool = False  # the script has no tests itself, and runs those of other files

    def named_paths(self) -> List[Path]:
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

    def named_in(self, tree: Path) -> List[str]:
        """`named_paths` relative to `tree`, or else the working folder."""
        return [os.path.relpath(path, tree) for path in self.named_paths() or [Path(self.cwd)]]

    def import_paths_in(self, tree: Path) -> List[str]:
        """The folders that the call itself puts on `sys.path`, relative to `tree`."""
        given = filter(None, self.env.get("PYTHONPATH", "").split(os.pathsep))
        return [os.path.relpath(Path(self.cwd, path), tree) for path in (*self.first_paths, *given)]
