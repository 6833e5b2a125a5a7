"""Paddle's entry points, as its symbols and its sources name them."""

import re

import pytest

from swe_tasks.harness.builds.graft import entry_points
from swe_tasks.harness.builds.graft.wheel_symbols import WheelSymbols
from swe_tasks.harness.system.store import Store
from swe_tasks.profiles.paddle import PADDLE

GRAFT = PADDLE.project.graft


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("void phi::Pool2dKernel<float, phi::CPUContext>(phi::CPUContext const&)", "Pool2d"),
        ("void phi::sr::ScaleKernel<int, phi::CPUContext>(phi::SelectedRows*)", "Scale"),
        (
            "phi::KernelImpl<void (*)(phi::CPUContext const&), &(void phi::LerpGradKernel<float, "
            "phi::CPUContext>(phi::CPUContext const&))>::Compute(phi::KernelContext*)",
            "LerpGrad",
        ),
        ("phi::LerpInferMeta(phi::MetaTensor const&)", "LerpInferMeta"),
        ("phi::KernelFactory::SelectKernel(phi::KernelKey const&) const", None),
        ("phi::KernelFactory::Instance()", None),
    ],
)
def test_symbols(symbol, name):
    found = re.match(GRAFT.entry_symbol, symbol)
    assert (found and found[1]) == name


@pytest.fixture
def entries(tmp_path):
    entries = entry_points.EntryPoints(GRAFT, WheelSymbols(GRAFT, tmp_path, Store(tmp_path)))
    entries._symbols = {name: [f"symbol_{name}"] for name in ("Full", "LessThan", "FullInferMeta")}
    return entries


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("template <typename T>\nvoid FullKernel(const T& x) {}", {"Full"}),
        ("PD_REGISTER_KERNEL(full, CPU, ALL_LAYOUT, phi::FullKernel, float) {}", {"Full"}),
        ("PD_REGISTER_COMPARE_KERNEL(less_than, LessThan)", {"LessThan"}),
        ("void FullInferMeta(MetaTensor* out) {}", {"FullInferMeta"}),
        ("phi::FullKernel<T>(context); FullInferMeta(out);", set()),
    ],
)
def test_sources(entries, source, names):
    assert entries.defined_in(source) == names
