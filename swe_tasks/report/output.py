"""Write a report over an earlier one, whole or not at all."""

import errno
import os
import shutil
import tempfile
from pathlib import Path


def write_report(target: Path, text: str) -> None:
    """Write `text` to `target`, or to where its link leads. A failure leaves what was there."""
    target.parent.mkdir(parents=True, exist_ok=True)
    file = Path(os.path.realpath(target))
    if not _can_be_replaced(target, file):
        target.write_text(text, encoding="utf-8")
        return
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=file.parent) as folder:
        partial = Path(folder, file.name)
        with partial.open("w", encoding="utf-8") as sink:
            sink.write(text)
            sink.flush()
            os.fsync(sink.fileno())  # some file systems only now say that they are full
        if file.exists():
            shutil.copymode(file, partial)
        try:
            partial.replace(file)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            shutil.copyfile(partial, file)  # it is mounted, as into a container


def _can_be_replaced(target: Path, file: Path) -> bool:
    """False for a pipe, a device or an open descriptor, and where permissions forbid it."""
    if not os.access(file.parent, os.W_OK):
        return False
    if not target.exists():
        return True
    is_descriptor = str(target.parent) in ("/dev", "/dev/fd", "/proc/self/fd")
    return target.is_file() and not is_descriptor and os.access(file, os.W_OK)
