"""What the workers share with the supervisor. Like worker/, it runs on every Python from 3.6 on.

    events.py       every message between the two
    invocation.py   one call of a test runner
    outcomes.py     the outcomes of a test, and their order
    children.py     adopt orphans, and end them
    layout.py       where test runners look for modules and configuration

So there are no dataclasses here, and annotations are spelt as `typing` had them in Python 3.6.
tests/harness/test_portable.py holds both packages to that.
"""
