"""`scripts/run`, with `echo` in place of the Python that would set it up."""

import os
import subprocess

import pytest

from support import ROOT


@pytest.mark.parametrize(
    ("call", "extra"),
    [
        ("export --format parquet", "parquet"),
        ("export 73855 --format=parquet --out x", "parquet"),
        ("grade gold --scheduler tcp://127.0.0.1:1", "dask"),
        ("verify --scheduler=tcp://127.0.0.1:1", "dask"),
        ("verify parquet", None),
    ],
)
@pytest.mark.slow
def test_a_call_that_needs_an_extra_gets_it(call, extra):
    command = [ROOT / "scripts/run", *call.split(), "--help"]
    said = subprocess.check_output(command, env=os.environ | {"PYTHON": "echo"}, text=True)
    prepared = said.partition("usage:")[0].split()
    assert prepared[2:] == ([extra] if extra else [])
