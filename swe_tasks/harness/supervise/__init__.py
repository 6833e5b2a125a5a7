"""The parent process, which keeps the time and blames crashes. It never imports pytest.

    shell_script.py      runs tests/test.sh, and takes over each call in it that runs tests
    supervisor.py        turns one such call into files and groups of tests, and records outcomes
    isolation.py         a supervisor that runs each failed test again, alone
    file_process.py      has a worker collect one file and run its tests, and yields what happened
    blame.py             which test a crash or a hang is blamed on: `blame_crash_or_hang`
    interpreter_pool.py  keeps warm interpreters from job to job
    fork_client.py       the socket to one interpreter and the forks under it
    sandbox_state.py     what all the jobs of a sandbox share

The other end is ../worker/, and every message between the two is in ../contract/events.py.
"""
