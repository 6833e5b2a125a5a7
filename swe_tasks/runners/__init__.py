"""Where the harness runs: in a local environment, or in Docker."""
