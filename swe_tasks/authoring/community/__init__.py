"""`import`: make tasks from SWE-Paddle community folders."""
