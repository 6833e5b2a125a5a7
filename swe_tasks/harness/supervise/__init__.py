"""The parent process, which keeps the time and blames crashes. It never imports pytest.

    shell_script.py      runs tests/test.sh, and takes over each call in it that runs tests
    supervisor.py        takes a repeat's calls, and starts their processes
    call.py              sees one such call through, in as many processes as it takes
    schedule.py          which files and tests each of those processes gets
    call_process.py      the handle on one of them
    blame.py             which test a crash or a hang is blamed on: `blame_crash_or_hang`
    record.py            gathers a repeat's outcomes
    second_opinion.py    runs tests again that may have failed because of others
    interpreter_pool.py  keeps warm interpreters from job to job
    fork_client.py       the socket to one interpreter and the forks under it
    sandbox_state.py     what all the jobs of a sandbox share

The other end is ../worker/, and every message between the two is in ../portable/events.py.
"""
