"""Operating-system plumbing: processes, captured output and stored files."""
