"""Find a change in a repository's history, and split it into tests and solution."""
