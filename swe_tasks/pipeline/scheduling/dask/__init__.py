"""Run tasks on the workers of a Dask cluster.

The executor (`client.py`) packs each task (`packed_task.py`) and sends it over its connection
(`connection.py`). A worker (`worker.py`) unpacks it, and calls the function in its own session.
"""
