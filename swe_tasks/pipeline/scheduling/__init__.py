"""Decide where and in which order tasks run: cores, shards and clusters.

`dispatch.open_executor` gives an `Executor` (`executor.py`), which calls a function for each task:
in this process (`local.py`), or on a cluster (`dask/`). In both, the function gets a `Session`
(`session.py`), which shares one machine's runner and cores among the tasks.
"""
