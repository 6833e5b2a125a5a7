"""The symbols that a wheel's libraries offer, and a store for the tables made from them."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path

from ...contract.hashing import content_hash
from ...contract.job import GraftConfig
from ...system.store import Store

Table = dict[str, list[str]]


class WheelSymbols:
    """Reads the libraries of the wheel in `site`."""

    def __init__(self, config: GraftConfig, site: Path, store: Store) -> None:
        self._config = config
        self._store = store
        self._libraries = [path for glob in config.entry_libraries for path in site.glob(glob)]
        self._functions: dict[str, str] = {}

    def functions(self) -> dict[str, str]:
        """How C++ spells each function, by its mangled name. This takes a second or two."""
        if not self._functions:
            for library in self._libraries:
                rows = zip(_exports(library), _exports(library, "--demangle"))
                for (kind, mangled), (_, demangled) in rows:
                    if kind in ("T", "W"):
                        self._functions[mangled] = demangled
        return self._functions

    def hides(self, names: set[str]) -> bool:
        """Whether one of the mangled `names` is the project's own, and yet no library offers it."""
        own = {name for name in names if name.startswith(tuple(self._config.own_symbols))}
        return not own.issubset(self.remembered("offered", self._offered)["names"])

    def remembered(self, subject: str, make: Callable[[], Table]) -> Table:
        """The table that `make` returns. It is called once for each wheel."""
        name = content_hash(".json", subject, asdict(self._config), _package_source())
        stored = self._store.get(name)
        if stored:
            return dict(json.loads(stored.read_text()))
        table = make()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).write_text(json.dumps(table))
            self._store.put(name, Path(folder, name))
        return table

    def _offered(self) -> Table:
        own = tuple(self._config.own_symbols)
        names = [name for library in self._libraries for _, name in _exports(library)]
        return {"names": [name for name in names if name.startswith(own)]}


def _exports(library: Path, *options: str) -> list[tuple[str, str]]:
    """The kind and name of all that `library` offers, in the order of its table."""
    command = ["nm", "--dynamic", "--defined-only", "--no-sort", *options, str(library)]
    table = subprocess.check_output(command, text=True)
    rows = (line.split(maxsplit=2) for line in table.splitlines())
    return [(kind, name) for _, kind, name in rows]


@cache
def _package_source() -> list[str]:
    """The text of the modules that make the tables."""
    return [file.read_text(encoding="utf-8") for file in sorted(Path(__file__).parent.glob("*.py"))]
