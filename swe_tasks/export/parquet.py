"""A Hugging Face dataset: SWE-bench's rows in one Parquet file, and a card."""

import io
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import get_type_hints

from ..errors import MachineError
from ..harness.job import File
from .folders import RECORD, check_exported, check_vacant, with_record, write_folder
from .handout import Handout
from .scripts import render
from .swebench import Row, row

_DATA, _CARD = "test.parquet", "README.md"


def check(out: Path) -> None:
    if not find_spec("pyarrow"):
        raise MachineError("Parquet needs pyarrow. Run: pip install pyarrow")
    if not (out / RECORD).is_file():
        check_vacant(out)
    check_exported(out, [out / _DATA, out / _CARD])


def write(handouts: Sequence[Handout], out: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    text = pyarrow.string()
    columns = get_type_hints(Row).items()
    schema = pyarrow.schema(
        (n, text if kind is str else pyarrow.list_(text)) for n, kind in columns
    )
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(map(row, handouts)), schema), data)
    repos = sorted({handout.manifest.repo for handout in handouts})
    card = render(
        "card.md",
        data=_DATA,
        tasks=handouts,
        fidelities=Counter(handout.conclusion.fidelity for handout in handouts),
        repos=repos,
        is_paddle=repos == ["PaddlePaddle/Paddle"],
    )
    write_folder(out, with_record({_DATA: File.of(data.getvalue()), _CARD: File.of(card)}))
