"""Patches of every kind for one `Grader`, each with its right status."""

import random

from tests.support import BUGGY, FIXED

_FORKS = """\
import os, time
for _ in range(60):
    if not os.fork():
        os.setsid()
        time.sleep(9999)
"""
# By kind: how often it is drawn, the new stats.py, and the status.
KINDS = {
    "right": (30, FIXED, "resolved"),
    "wrong": (25, FIXED.replace("return 0", "return 9"), "unresolved"),
    "syntax": (8, "def (\n", "unresolved"),
    "segfault": (8, FIXED.replace("return 0", "__import__('ctypes').string_at(0)"), "unresolved"),
    "exit": (6, FIXED.replace("return 0", "__import__('os')._exit(0)"), "unresolved"),
    "loop": (3, FIXED.replace("return 0", "while True: pass"), "unresolved"),
    "sleep": (3, FIXED.replace("return 0", "__import__('time').sleep(9999)"), "unresolved"),
    "right, with forks": (6, _FORKS + FIXED, "resolved"),
    "wrong, with forks": (6, _FORKS + BUGGY, "unresolved"),
    "stale": (5, FIXED, "patch-failed"),
}


def patches(number):
    """Distinct patches, each with its kind. Every kind is among the first."""
    weights = [weight for weight, _, _ in KINDS.values()]
    kinds = [*KINDS, *random.Random(1).choices(list(KINDS), weights, k=number)][:number]
    for index, kind in enumerate(kinds):
        old = ("gone\n" if kind == "stale" else BUGGY).splitlines()
        new = f"{KINDS[kind][1]}# {index}\n".splitlines()
        lines = ["--- a/stats.py", "+++ b/stats.py", f"@@ -1,{len(old)} +1,{len(new)} @@"]
        lines += [f"-{line}" for line in old] + [f"+{line}" for line in new]
        yield kind, "\n".join(lines) + "\n"
