"""A tiny wheel, and the same as the cache knows it."""

import hashlib
from zipfile import ZipFile

from swe_tasks.runners.wheels import Wheel


def write_tiny_wheel(folder):
    file = folder / "tiny-1-py3-none-any.whl"
    with ZipFile(file, "w") as wheel:
        wheel.writestr("tiny.py", f"ANSWER = {'42' * 100!r}\n")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    return Wheel("tiny", "1", file.name, hashlib.sha256(file.read_bytes()).hexdigest())


def cache_tiny_wheel(folder):
    wheel = write_tiny_wheel(folder)
    wheel.path.parent.mkdir(parents=True)
    wheel.path.write_bytes((folder / wheel.filename).read_bytes())
    return wheel
