"""The code that shares a process with the tests. Nothing else imports pytest.

It runs on the task's own Python, from 3.6 on. So it imports only ../portable/ and the constants of
../contract/limits.py, and quotes each annotation that an old Python or pytest could not evaluate.

    main.py             starts the interpreter, preloads a package, and takes a call
    fork_server.py      takes the supervisor's requests, forks for them, and sends the events
    module_code.py      reads a package's bytecode once, for all the forks that import it
    programs.py         runs a call's program: pytest, unittest or a script
    script.py           runs a file as `__main__`
    pytest_runner.py    one session of pytest, and whether it has failed apart from its tests
    configuration.py    pytest's root folder, and the configuration that it is shown
    rewritten_tests.py  keeps the code that pytest makes of test files, for later runs
    plugin.py           the pytest plugin, which reports what is collected and how each test ends
    unittest_loader.py  reports what unittest loads, and gives its tests their ids
    unittest_runner.py  runs unittest's suites, and reports how each test ends
    outcomes.py         from a runner's reports on a test to its outcome
    canaries.py         tests that must fail, which show a disarmed check
    compat.py           the private names of unittest and CPython, and what old Pythons lack

pytest_outcomes.py, pytest_canaries.py and pytest_compat.py are pytest's side of the last three.
A call of unittest imports nothing of pytest.

The other end is ../supervise/, and every message between the two is in ../portable/events.py.
"""
