import os
import sys
import venv

import pytest

from swe_tasks.authoring.paddle_probe.catalogue import read_catalogue, select
from swe_tasks.authoring.paddle_probe.on_torch import find_torch
from swe_tasks.authoring.paddle_probe.run import Workers
from swe_tasks.errors import UsageError

TORCH = os.environ.get("PROBE_TORCH_PYTHON")


def test_a_python_without_torch_is_refused_with_a_remedy(tmp_path):
    venv.create(tmp_path, symlinks=sys.platform != "win32")
    with pytest.raises(UsageError, match=r"no PyTorch.*for torch.*Give --torch"):
        find_torch(str(tmp_path / "bin" / "python"))
    with pytest.raises(UsageError, match=r"not a program.*Give --torch"):
        find_torch(str(tmp_path))


@pytest.mark.skipif(not TORCH, reason="PROBE_TORCH_PYTHON names no Python that has PyTorch")
def test_values_gradients_and_errors_come_from_torch():
    (bmm,) = select(read_catalogue(), ["bmm"])
    (topk,) = select(read_catalogue(), ["topk"])
    calls = [bmm.empty[1], topk.empty[1]]
    workers = Workers(1, lambda _: None, use_cache=False)
    product, refused = find_torch(TORCH).observe(calls, workers).values()
    assert str(product.forward) == "returns float32[2, 0, 2]"
    assert str(product.gradients["y"]) == "float32[2, 4, 2] of 0"
    assert refused.forward.status == "raised"
