"""Run mini-swe-agent on tasks, and grade what it does.

`run.py` is the entry. Only `mini.py` imports the agent, which is an optional dependency.
"""
