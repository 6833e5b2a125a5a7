"""`-v` and `--debug`: show the log of the `swe_tasks` logger on stderr."""

import argparse
import contextlib
import logging
import sys
from collections.abc import Iterator

from swe_tasks.text import printable


def add_log_options(parser: argparse.ArgumentParser, *verbose_flags: str) -> None:
    """Add the options. They have no default, so a command's parser keeps what came before it."""
    parser.add_argument(
        *verbose_flags,
        dest="verbose",
        action="store_true",
        default=argparse.SUPPRESS,
        help="log each step on stderr",
    )
    parser.add_argument(
        "--debug",
        action="store_true",
        default=argparse.SUPPRESS,
        help="log in more detail, with the traceback of each fault",
    )


@contextlib.contextmanager
def showing_log(args: argparse.Namespace) -> Iterator[None]:
    """Show as much of the log as the options ask for, until the block ends."""
    logger = logging.getLogger("swe_tasks")
    earlier_level = logger.level
    handler = _StderrHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s", "%H:%M:%S"))
    if "debug" in args or "verbose" in args:
        logger.setLevel(logging.DEBUG if "debug" in args else logging.INFO)
        logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(earlier_level)


class _StderrHandler(logging.Handler):
    """Writes users' text as text, to the present `sys.stderr`, which a live display replaces."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(f"{printable(self.format(record))}\n")
