"""`add` and `mine`: make tasks from commits."""
