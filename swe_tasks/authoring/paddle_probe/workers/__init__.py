"""Programs that make calls in another environment. They import each other, and nothing of ours.

Each reads a JSON list of requests on stdin, and answers each with one line of JSON on stdout.
"""
