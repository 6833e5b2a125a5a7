"""A Hugging Face dataset: SWE-bench's rows in one Parquet file, and a card."""

import io
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import get_type_hints

from swe_tasks.errors import MachineError
from swe_tasks.harness.contract.files import File
from swe_tasks.profiles import profile_for_repo

from .exported_task import ExportedTask
from .folders import HASH_LIST, check_exported, check_vacant, with_hash_list, write_folder
from .scripts import render
from .swebench import Row, row

_DATA = "test.parquet"
_CARD = "README.md"


def check(out: Path) -> None:
    """Raise unless pyarrow is installed, and `out` is vacant or an earlier export."""
    if not find_spec("pyarrow"):
        raise MachineError("Parquet needs pyarrow. Run: pip install pyarrow")
    if not (out / HASH_LIST).is_file():
        check_vacant(out)
    check_exported(out, [out / _DATA, out / _CARD])


def write(exported_tasks: Sequence[ExportedTask], out: Path) -> None:
    """Write the Parquet file and its card to the folder `out`."""
    files = {_DATA: File.of(_parquet(exported_tasks)), _CARD: File.of(_card(exported_tasks))}
    write_folder(out, with_hash_list(files))


def _parquet(exported_tasks: Sequence[ExportedTask]) -> bytes:
    import pyarrow
    import pyarrow.parquet

    column_types = {str: pyarrow.string(), list[str]: pyarrow.list_(pyarrow.string())}
    columns = [(name, column_types[kind]) for name, kind in get_type_hints(Row).items()]
    rows = [row(exported) for exported in exported_tasks]
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, pyarrow.schema(columns)), data)
    return data.getvalue()


def _card(exported_tasks: Sequence[ExportedTask]) -> str:
    repos = sorted({exported.manifest.repo for exported in exported_tasks})
    licence = None
    if len(repos) == 1:
        licence = profile_for_repo(repos[0]).licence
    return render(
        "card.md",
        data=_DATA,
        tasks=exported_tasks,
        fidelities=Counter(exported.summary.fidelity for exported in exported_tasks),
        repos=repos,
        licence=licence,
    )
