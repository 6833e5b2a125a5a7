"""Build one phase of a task and run its tests.

This package is copied into every sandbox and export, where it is called `swe_harness`. So it uses
relative imports, the standard library and pytest, and nothing newer than Python 3.9.
"""
