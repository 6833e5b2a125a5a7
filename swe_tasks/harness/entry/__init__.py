"""The programs that start the harness, each through its `main`.

    serve.py          a sandbox of `verify` or `grade`
    evaluate.py       an export's scoring script
    run_checkout.py   a checkout's `.git/run`
    precompile.py     a step in building an exported image

The last three are started by export/templates/program.py.j2, which turns an exception that escapes
them into an exit status of contract/exit_statuses.py. standalone.py and checkout_diff.py hold what
they share.
"""
