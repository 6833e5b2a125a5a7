"""Read what the release stored, and find what today's output has lost of it."""

import json
from pathlib import Path

from support import cli

STORED = Path(__file__).parent / "v1"

# Wording, times and places may change, so only the types of these keys' values are compared.
VARYING = {"message", "detail", "reason", "failures", "seconds", "cached", "logs"}


def stored(name):
    return json.loads((STORED / name).read_bytes())


def printed(*arguments, status=0, **options):
    """Run the command, check its exit status, and return the JSON that it printed."""
    done = cli(*arguments, **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def lost(released, today, varying=(), place=""):
    """List the keys and values of `released` that `today` lacks.

    `today` may have further keys, and further objects in a list, in any order. At and below a key
    in `varying`, a value need only have the same type.
    """
    if type(released) is not type(today):
        return [f"{place} was {released!r}, and is {today!r}"]
    if isinstance(released, dict):
        losses = []
        for key, value in released.items():
            if key in today:
                losses += lost(value, today[key], varying, f"{place}/{key}")
            else:
                losses.append(f"{place}/{key} is gone")
        return losses
    if isinstance(released, list) and released and isinstance(released[0], dict):
        losses = []
        for index, item in enumerate(released):
            attempts = [lost(item, other, varying, f"{place}/{index}") for other in today]
            losses += min(attempts, key=len, default=[f"{place}/{index} is gone"])
        return losses
    may_vary = any(key in varying for key in place.split("/"))
    if released != today and not may_vary:
        return [f"{place} was {released!r}, and is {today!r}"]
    return []
