"""Verifying and grading: from a task folder to jobs, and from their reports to a result."""
