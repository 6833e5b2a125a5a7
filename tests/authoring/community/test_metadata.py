"""The facts of a community folder, in the forms in which people write them."""

from datetime import date

import pytest

from support import codes, write_files
from swe_tasks.authoring.community.metadata import read_facts
from swe_tasks.task.folder import Task

BASE, OTHER = "0a" * 20, "b1" * 20
COLON = "\N{FULLWIDTH COLON}"


def facts_of(tmp_path, text, name="acme__stats-12"):
    write_files(tmp_path / name, {"proposal.md": text})
    return read_facts(Task(tmp_path / name))


@pytest.mark.parametrize(
    "line",
    [
        f"- `base_commit`{COLON}`{BASE}`",
        f"* `base_commit`: `{BASE}`",
        f"- Base commit: `{BASE.upper()}`",
        f"- **Base commit:** {BASE}",
        f"1. Base commit: `{BASE}`",
        f"  12) **Base commit**{COLON}{BASE}",
        f"3、`base_commit`{COLON}{BASE}",
        f"| Base Commit | `{BASE}` |",
        f"- Gold commit: `{OTHER}`\n- Base commit: `{BASE}` (parent of `{OTHER}`)",
        f"\ufeff- Base commit: `{BASE}`\r\n\r\n",
        f"# Proposal\r- Base commit: `{BASE}`\r",
    ],
)
def test_base_commit(tmp_path, line):
    facts = facts_of(tmp_path, line)
    assert (facts.base_commit, facts.notes) == (BASE, [])


@pytest.mark.parametrize(
    "text",
    [
        f"- Gold commit: `{OTHER}`",
        f"- Base commit: `{BASE[:9]}`",
        f"- Base commit: unknown, but not `{OTHER}`",
        f"- Base commit: `{BASE}`\n| Base commit | `{OTHER}` |",
    ],
)
def test_a_base_commit_is_not_guessed(tmp_path, text):
    facts = facts_of(tmp_path, text)
    assert (facts.base_commit, codes(facts.notes)) == (None, {"unknown-base"})


@pytest.mark.parametrize(
    "line",
    [
        "| Merged at | `2025-02-07` |",
        "- Merged at: 2025-02-07",
        f"- merged 时间{COLON}`2025-02-07T08:15:00Z`",
        f"- merged 时间{COLON}2025-02-07 08:15:00 UTC",
        f"* merged 日期{COLON}`2025-02-07-08:15`",
        "- merged 时间: `Fri Feb 7 08:15:00 2025 +0800`",
        "| Merged on | `2025-02-07` (#12), `2025-03-01` (#13) |",
        "- 合入时间: 2025年2月7日",
        "- Merged: 2025/2/7",
        "- Merged: 7 February 2025",
    ],
)
def test_dates(tmp_path, line):
    assert facts_of(tmp_path, line).merged == date(2025, 2, 7)


@pytest.mark.parametrize(
    ("text", "device", "notes"),
    [
        ("| Resource | CPU (source build required) |\n- GPU required: no", "cpu", set()),
        ("- Resource: CPU; CUDA is optional and not required.", "cpu", set()),
        (f"- 设备范围{COLON}`cpu_only`\n- 硬件: CPU 即可, 无需 GPU", "cpu", set()),
        ("- Resource: CPU + GPU\n- 执行后端: `cpu` / `cuda`\n- GPU required: yes", "cuda", set()),
        ("- 设备范围: `single_gpu`", "cuda", set()),
        ("- 资源需求: XPU", "xpu", set()),
        ("- Resource: CUDA or XPU", "cpu", {"unknown-device"}),
        ("- Resource: one GPU\n- GPU required: no", "cpu", {"unknown-device"}),
        ("- Resource: CPU + GPU", "cuda", set()),
        ("- Resource: a CUDA 12.0 card shows the bug", "cuda", set()),
        ("- Resource: requires 1x NVIDIA A100 GPU", "cuda", set()),
        ("- Resource: `cuda` (XPU is optional)\n- Hardware: a GPU for the kernel", "cuda", set()),
        ("- Resource: CPU; no GPU (CUDA)", "cpu", set()),
        ("- Resource: CPU\n- Hardware: a GPU for the kernel", "cpu", {"unknown-device"}),
        ("- Resource: Windows CPU", "cpu", {"other-system"}),
    ],
)
def test_hardware(tmp_path, text, device, notes):
    facts = facts_of(tmp_path, f"- Base commit: {BASE}\n{text}")
    assert (facts.device, codes(facts.notes)) == (device, notes)


@pytest.mark.parametrize(
    "resource",
    [
        "CPU\N{FULLWIDTH COMMA}无 GPU",
        "CPU\N{FULLWIDTH COMMA}不依赖 GPU",
        "CPU 即可\N{FULLWIDTH COMMA}不要求 GPU",
        "CPU; doesn't need a GPU",
        "CPU; GPU: none",
        "CPU (GPU unnecessary)",
        "CPU + GPU (optional)",
        "GPU-free",
        "0 GPU",
    ],
)
def test_a_mention_of_a_gpu_does_not_ask_for_one(tmp_path, resource):
    facts = facts_of(tmp_path, f"- Base commit: {BASE}\n- Resource: {resource}")
    assert (facts.device, codes(facts.notes)) == ("cpu", {"unknown-device"})


def test_two_pull_requests(tmp_path):
    link = "https://github.com/acme/stats/pull"
    for name in ("acme__stats-12", "acme__stats-12-345", "mean"):
        facts = facts_of(tmp_path, f"- PR 链接{COLON}{link}/12 ; {link}/345", name)
        assert (facts.repo, facts.pr) == ("acme/stats", 12)
        assert "several-prs" in codes(facts.notes)
