"""Where the harness runs: in a local environment, or in Docker.

A runner (`runner.py`) installs environments and starts sandboxes in them. A sandbox (`sandbox.py`)
is one running harness, which does one job at a time. The pool (`pool.py`) keeps idle sandboxes for
the next job.

To add a runner:

1. Add its name to `RunnerName` in `names.py`. `--runner` and `doctor` take it from there.
2. Write the module of that name in this package, with `local/` as the model. It holds a subclass of
   `Runner`, one of `Sandbox`, and a function `make_runner(progress)`.

That is enough to verify and grade. `checkout` and `export --build-images` know only the two here.
"""
