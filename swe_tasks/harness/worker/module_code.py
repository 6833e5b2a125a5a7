"""Read a package's bytecode once, for all the forks that import it with a few files changed.

Only the reading is shared. Each fork still runs every module, as any of them may use a changed one.
"""

import contextlib
import os
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, Dict, Iterator, Optional, Tuple

from . import compat

_Stamp = Tuple[int, ...]

_codes: Dict[Tuple[str, _Stamp], Optional[CodeType]] = {}  # by the source's path and stamp


def read_ahead(package: str, package_in_view: str) -> None:
    """Read the modules under the folder `package`, which forks will find through links."""
    for folder, subfolders, names in os.walk(package):
        if "__pycache__" not in subfolders:
            subfolders.clear()  # headers or data
            continue
        for name in names:
            source = os.path.join(folder, name)
            if not name.endswith(".py"):
                continue
            path = package_in_view + source[len(package) :]
            with contextlib.suppress(Exception):  # an import will meet the fault by itself
                stamp = _stamp(source)
                code = SourceFileLoader(name, source).get_code(name)
                compat.set_file_name(code, path)
                _codes[path, stamp] = code


@contextlib.contextmanager
def using_what_was_read() -> Iterator[None]:
    """In this block, an import takes the code that was read ahead, if its source is the same."""
    loader_class: Any = SourceFileLoader
    real_get_code = loader_class.get_code

    def get_code(loader: SourceFileLoader, name: str) -> object:
        return _codes.get((loader.path, _stamp(loader.path))) or real_get_code(loader, name)

    loader_class.get_code = get_code
    try:
        yield
    finally:
        if vars(loader_class).get("get_code") is get_code:  # the package may have set its own
            del loader_class.get_code


def _stamp(path: str) -> _Stamp:
    """Differs for another file, and after any write to this one. Empty if there is none."""
    try:
        info = os.stat(path)
    except OSError:
        return ()
    return info.st_dev, info.st_ino, info.st_size, info.st_ctime_ns
