"""A Hugging Face dataset: SWE-bench's rows in one Parquet file, and a card."""

import json
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import get_type_hints

from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.files import File
from swe_tasks.profiles import profile_for_repo

from .folders import HASH_LIST, check_exported, check_vacant, staging, write_files, write_hash_list
from .rendered_task import RenderedTask
from .scripts import render
from .swebench import Row
from .swebench import entry as entry

_DATA = "test.parquet"
_CARD = "README.md"
_ROWS_IN_A_GROUP = 50  # which are in memory together


def check(out: Path) -> None:
    """Raise unless pyarrow is installed, and `out` is vacant or an earlier export."""
    if not find_spec("pyarrow"):
        raise MachineError("Parquet needs pyarrow. Run: pip install pyarrow")
    if not (out / HASH_LIST).is_file():
        check_vacant(out)
    check_exported(out, [out / _DATA, out / _CARD])


def write(tasks: Sequence[RenderedTask], out: Path) -> None:
    """Write the Parquet file and its card to the folder `out`."""
    earlier = [name for name in (_DATA, _CARD, HASH_LIST) if (out / name).exists()]
    with staging(out, replacing=earlier) as new:
        _write_parquet(tasks, new / _DATA)
        write_files(new, {_CARD: File.of(_card(tasks))})
        write_hash_list(new, [_DATA, _CARD])


def _write_parquet(tasks: Sequence[RenderedTask], target: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    column_types = {str: pyarrow.string(), list[str]: pyarrow.list_(pyarrow.string())}
    columns = [(name, column_types[kind]) for name, kind in get_type_hints(Row).items()]
    schema = pyarrow.schema(columns)
    with target.open("wb") as file, pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for start in range(0, len(tasks), _ROWS_IN_A_GROUP):
            group = tasks[start : start + _ROWS_IN_A_GROUP]
            rows = [json.loads(task.read_entry()) for task in group]
            writer.write_table(pyarrow.Table.from_pylist(rows, schema))


def _card(tasks: Sequence[RenderedTask]) -> str:
    repos = sorted({task.manifest.repo for task in tasks})
    licence = None
    if len(repos) == 1:
        licence = profile_for_repo(repos[0]).licence
    return render(
        "card.md",
        data=_DATA,
        tasks=tasks,
        fidelities=Counter(task.summary.fidelity for task in tasks),
        repos=repos,
        licence=licence,
    )
