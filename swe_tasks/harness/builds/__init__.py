"""The ways to turn a patched snapshot into something that tests can run.

protocol.py says what a build does, and loader.py finds one by name. Each other module is a build.
To add one, copy plain.py, and give its name a line in contract/builds.py.
"""
