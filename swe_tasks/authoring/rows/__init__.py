"""`import` of SWE-bench rows: build each as `add` would, and audit its lists of tests."""
