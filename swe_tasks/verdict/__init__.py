"""From outcomes to verdicts, with no I/O."""
