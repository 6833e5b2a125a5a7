"""Keep what Dask logs off the terminal, except under `--debug`."""

import logging

logger = logging.getLogger(__name__)

_LIBRARIES = ("dask", "distributed", "tornado", "asyncio")


def divert_dask_logs() -> None:
    """Send the records of Dask and its libraries to our debug log, and nowhere else.

    They hold tracebacks of failures that the results explain. This is never undone, as some come
    only when the process exits. Import Dask first: that is when it sets up its own handlers.
    """
    for name, library_logger in list(logging.root.manager.loggerDict.items()):
        if name.partition(".")[0] in _LIBRARIES and isinstance(library_logger, logging.Logger):
            library_logger.handlers = []
            library_logger.propagate = True
    for name in _LIBRARIES:
        top_logger = logging.getLogger(name)
        top_logger.handlers = [_ToDebugLog()]
        top_logger.propagate = False


class _ToDebugLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if logger.isEnabledFor(logging.DEBUG):
            logger.debug("%s: %s", record.name, self.format(record))
