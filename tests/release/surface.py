"""Describe a command's arguments, from the parser that the installed `swe-tasks` builds."""

import argparse
import itertools
import sys
from importlib.metadata import entry_points
from unittest import mock


class _Parsing(BaseException):
    """Stops the program when it starts to parse, and carries its parser."""


def _stop(parser, *_):
    raise _Parsing(parser)


def parser_for(*arguments):
    """Return the parser that the program would give these arguments to. No command runs."""
    main = entry_points(group="console_scripts")["swe-tasks"].load()
    with (
        mock.patch.object(sys, "argv", ["swe-tasks", *arguments]),
        mock.patch.object(argparse.ArgumentParser, "parse_args", _stop),
        mock.patch("signal.signal"),
    ):
        try:
            main()
        except _Parsing as parsing:
            return parsing.args[0]
    raise AssertionError("swe-tasks did not call parse_args")


def commands(parser):
    """Return each command's own parser, by the command's name."""
    (action,) = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    return action.choices


def describe(command):
    parser = commands(parser_for(command))[command]
    flags, positionals = {}, []
    for action in parser._actions:
        if not action.option_strings:
            positionals.append(action.nargs or "1")
        for flag in action.option_strings:
            flags[flag] = _describe_flag(action)
    exclusive = []
    for group in parser._mutually_exclusive_groups:
        names = sorted(action.option_strings[-1] for action in group._group_actions)
        exclusive += [" ".join(pair) for pair in itertools.combinations(names, 2)]
    return {
        "positionals": positionals,
        "flags": flags,
        "required": [flag for a in parser._actions if a.required for flag in a.option_strings],
        "exclusive": exclusive,
    }


def _describe_flag(action):
    facts = {"takes_value": action.nargs != 0}
    if isinstance(action, argparse._AppendAction):
        facts["repeats"] = True
    if action.choices:
        facts["choices"] = dict.fromkeys(map(str, action.choices), True)
    # Other defaults, such as None or an empty list, only stand for "not given".
    if facts["takes_value"] and isinstance(action.default, str | int):
        facts["default"] = action.default
    return facts
