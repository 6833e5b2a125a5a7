"""The hash that names environments, images, objects and results."""

from __future__ import annotations

import hashlib
import json


def content_hash(suffix: str, *inputs: object) -> str:
    """32 hex digits that stand for `inputs`, which JSON must be able to hold, then `suffix`."""
    text = json.dumps(inputs, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32] + suffix
