"""Verify tasks: run both phases, apply the further checks, and record the result."""
