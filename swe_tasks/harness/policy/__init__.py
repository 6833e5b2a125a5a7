"""What counts as a test, what it inherits, and what a patch may not change. The host shares it."""
