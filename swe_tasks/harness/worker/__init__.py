"""The code that shares a process with the tests. Nothing else imports pytest.

    main.py             starts the interpreter, preloads a package, and starts pytest for a file
    fork_server.py      takes the supervisor's requests, forks for them, and sends the events
    configuration.py    pytest's root folder, and the configuration that it is shown
    plugin.py           the pytest plugin: collects one file, then runs the tests that are named
    unittest_bridge.py  chooses a file's tests as unittest or its `__main__` block would
    outcomes.py         from pytest's reports on a test to its outcome
    canaries.py         tests that must fail, which show a disarmed check
    teardown.py         a project's teardowns, where files and classes have their own processes
    compat.py           every private name of pytest, unittest and CPython that we use

The other end is ../supervise/, and every message between the two is in ../contract/events.py.
"""
