"""docs/reference/commands.md says what the parser accepts: no more, and no less."""

import argparse
import re
from pathlib import Path

import pytest

from swe_tasks.cli import build_parser

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/reference/commands.md").read_text()
NOT_COMMANDS = {
    "Options of every command",
    "Shared arguments",
    "Exit status",
    "Environment variables",
}
INTRODUCTION, *_PARTS = re.split(r"^## (.+)\n", PAGE, flags=re.MULTILINE)
SECTIONS = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
COMMANDS = [title for title in SECTIONS if title not in NOT_COMMANDS]
# A flag with its value or its choices, or else a positional argument.
ARGUMENT = re.compile(r"--[a-z-]+(?: \{[a-z,]+\}| [A-Z][A-Z/|]*)?|[A-Z][A-Z|]*(?:\.json)?")


@pytest.fixture(scope="module")
def parser():
    return build_parser()


@pytest.fixture(scope="module")
def commands(parser):
    [action] = [a for a in parser._actions if isinstance(a, argparse._SubParsersAction)]
    return action.choices


def synopsis(text):
    return re.search(r"```text\n(.*?)```", text, re.DOTALL)[1]


def explained_in(title):
    """The names in the first column of a section's table, without their values."""
    names = set()
    for cell in re.findall(r"^\| (`.*?) \|", SECTIONS[title], re.MULTILINE):
        names.update(code.split()[0].replace("\\|", "|") for code in re.findall(r"`(.*?)`", cell))
    return names


def flags_of(parser):
    return {flag for action in parser._actions for flag in action.option_strings}


def own_arguments(command):
    """A command's arguments as a synopsis spells them, without those of every command."""
    common = explained_in("Options of every command")
    spellings = set()
    for action in command._actions:
        if not action.option_strings:
            spellings.add(action.metavar)
        for flag in set(action.option_strings) - common:
            if action.choices:
                spellings.add(f"{flag} {{{','.join(action.choices)}}}")
            elif action.nargs == 0:
                spellings.add(flag)
            else:
                spellings.add(f"{flag} {action.metavar or action.dest.upper()}")
    return spellings


def own_names(command):
    return {spelling.split()[0] for spelling in own_arguments(command)}


def test_each_command_has_a_section(commands):
    assert sorted(COMMANDS) == sorted(commands)


def test_the_options_of_every_command(parser, commands):
    common = explained_in("Options of every command")
    assert set.intersection(*(flags_of(command) for command in commands.values())) == common
    assert flags_of(parser) - common == set(re.findall(r"--[a-z-]+", synopsis(INTRODUCTION)))
    assert common - flags_of(parser) == {"--verbose"}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_synopsis_has_the_parsers_arguments_and_choices(name, commands):
    text = synopsis(SECTIONS[name])
    assert text.startswith(f"swe-tasks {name} ")
    assert set(ARGUMENT.findall(text)) == own_arguments(commands[name])


@pytest.mark.parametrize("name", COMMANDS)
def test_the_synopsis_brackets_what_is_optional(name, commands):
    outside_brackets = re.sub(r"\[.*?\]|\(.*?\)", "", synopsis(SECTIONS[name]))
    shown = {spelling.split()[0] for spelling in ARGUMENT.findall(outside_brackets)}
    required = set()
    for action in commands[name]._actions:
        if action.option_strings:
            if action.required:
                required.update(action.option_strings)
        elif action.nargs not in ("?", "*"):
            required.add(action.metavar)
    assert shown == required


@pytest.mark.parametrize("name", COMMANDS)
def test_each_argument_is_explained_once(name, commands):
    assert explained_in(name) == own_names(commands[name]) - explained_in("Shared arguments")


def test_each_shared_argument_is_shared(commands):
    for argument in explained_in("Shared arguments"):
        users = [name for name, command in commands.items() if argument in own_names(command)]
        assert len(users) > 1, argument


def test_the_default_runner_is_the_first_choice(commands):
    actions = [action for command in commands.values() for action in command._actions]
    runners = [action for action in actions if "--runner" in action.option_strings]
    assert runners
    for action in runners:
        assert action.default == next(iter(action.choices))
