"""Choose pytest's root folder, and show it the base's configuration in place of a patch's."""

import contextlib
import os
from pathlib import Path
from typing import Iterator, List

from ..portable.invocation import Invocation
from ..portable.layout import OWN_CONFIGURATION, SHARED_CONFIGURATION, pytest_sections

_MARKS_A_ROOT = ("pyproject.toml", *OWN_CONFIGURATION, "setup.py")


def root_folder(invocation: Invocation, tree: Path) -> Path:
    """The root that pytest would take, if nothing lay above the tree."""
    cwd = Path(invocation.cwd)
    if "-c" not in invocation.args:
        common_folder = Path(os.path.commonpath(invocation.named_paths() or [cwd]))
        for folder in _upwards(common_folder, tree):
            if _configures_pytest(folder):
                return folder
    for folder in _upwards(cwd, tree):
        if any((folder / name).exists() for name in _MARKS_A_ROOT):
            return folder
    return cwd


def _upwards(start: Path, tree: Path) -> List[Path]:
    """`start` and the folders above it, as far as they are in the tree."""
    return [folder for folder in (start, *start.parents) if tree in (folder, *folder.parents)]


def _configures_pytest(folder: Path) -> bool:
    if any(os.path.isfile(folder / name) for name in OWN_CONFIGURATION):
        return True
    for name in SHARED_CONFIGURATION:
        file = folder / name
        if os.path.isfile(file) and pytest_sections(file.read_bytes()):
            return True
    return False


@contextlib.contextmanager
def showing_original(patched: Path, original: Path) -> Iterator[None]:
    """Within the block, `patched` is the file `original`, or is absent if that is."""
    aside = patched.with_name(f".{patched.name}.patched")
    with contextlib.suppress(FileNotFoundError):
        patched.rename(aside)
    if original.exists():
        patched.parent.mkdir(parents=True, exist_ok=True)
        patched.symlink_to(original)
    try:
        yield
    finally:
        with contextlib.suppress(FileNotFoundError):
            patched.unlink()
        with contextlib.suppress(FileNotFoundError):
            aside.rename(patched)
