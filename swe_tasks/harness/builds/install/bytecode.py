"""Compile once what importing the project loads. Otherwise every run would, for seconds."""

from __future__ import annotations

from ...workspace.folders import TREE
from ...workspace.tree_sync import TreeSpec
from ..protocol import BuildContext

_SECONDS = 60
_IMPORT = """
import sys
sys.dont_write_bytecode = False
for name in sys.argv[1:]:
    try:
        __import__(name)
    except BaseException:
        pass
"""


def compile_packages(context: BuildContext, spec: TreeSpec, names: set[str]) -> dict[str, bytes]:
    """The tree's bytecode once these packages are imported, by its place in the workspace."""
    workspace = context.workspace
    workspace.reset(spec)
    environment = workspace.environment(context.sources, repeat=0)
    command = [str(workspace.python), "-c", _IMPORT, *sorted(names)]
    process = context.output.start(command, workspace.tree, environment, context.cut_off)
    context.output.wait_for(process, _SECONDS)
    context.end_strays()
    context.output.close_section()
    files = [file for file in workspace.tree.glob("**/__pycache__/*.pyc") if file.is_file()]
    return {f"{TREE}/{file.relative_to(workspace.tree)}": file.read_bytes() for file in files}


def source_of(place: str) -> str:
    """The path in the tree of the module whose bytecode is at `place`."""
    folder, _, name = place.removeprefix(f"{TREE}/").rpartition("__pycache__/")
    return f"{folder}{name.partition('.')[0]}.py"
