"""The files on disk that a phase is built and run in."""
