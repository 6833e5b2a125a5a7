"""What a project's wheel adds to its tree, and where in the workspace each file belongs."""

from __future__ import annotations

import configparser
import io
import json
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from ...contract.files import EXECUTABLE, REGULAR, File
from ...workspace.folders import TREE, VENV, VIEW
from ...workspace.tree_sync import TreeSpec

_LISTING = "listing.json"
_DATA = re.compile(r"[^/]+\.data/(?P<kind>\w+)/(?P<path>.+)")
_ENTRY_POINT = re.compile(r"(?P<module>[\w.]+)\s*:\s*(?P<name>[\w.]+)")


@dataclass(frozen=True)
class Products:
    """The result of one build."""

    files: dict[str, bytes]  # by their place in the workspace
    copied: set[str]  # the tree's modules that the build has copied, and has not run or changed
    bytecode: dict[str, bytes] = field(default_factory=dict)  # of the snapshot's modules

    def save(self, target: Path) -> None:
        with ZipFile(target, "w") as archive:
            archive.writestr(_LISTING, json.dumps(sorted(self.copied)))
            for place, data in (self.files | self.bytecode).items():
                archive.writestr(place, data)

    @classmethod
    def load(cls, source: Path) -> Products:
        with ZipFile(source) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        copied = set(json.loads(files.pop(_LISTING)))
        bytecode = {place: files.pop(place) for place in list(files) if place.endswith(".pyc")}
        return cls(files, copied, bytecode)


def products_of(wheel: Path, tree: Path, import_roots: list[str], imported: set[str]) -> Products:
    """Place a wheel's files. `tree` holds the sources as they were before the build.

    A package that the tree has stays there, and gains its generated and compiled files.
    """
    files = {}
    copied = set()
    with ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
    version = re.escape(wheel.name.split("-")[1]).encode()
    # A build may also read a module as text, in order to find the version.
    states_version = re.compile(rb"(?i)version\w*\W+%s[\"']" % version)
    for name, data in members.items():
        if name.startswith("/") or ".." in name.split("/") or name.endswith(".pyc"):
            continue
        if special := _DATA.fullmatch(name):
            name = special["path"]
            if special["kind"] == "scripts":
                files[f"{VENV}/bin/{name}"] = data
            elif special["kind"] == "data":
                files[f"{VENV}/{name}"] = data
            if special["kind"] not in ("purelib", "platlib"):
                continue
        path = _path_in_tree(name, tree, import_roots)
        if path is None:
            files[f"{VIEW}/{name}"] = data
        elif not (tree / path).is_file() or (tree / path).read_bytes() != data:
            files[f"{TREE}/{path}"] = data
        elif path.endswith(".py") and path not in imported and not states_version.search(data):
            copied.add(path)
    return Products(files, copied)


def entries(files: dict[str, bytes], python: Path) -> TreeSpec:
    """The files as the workspace holds them, with a program for each entry point."""
    spec: TreeSpec = {}
    start = f"#!/bin/sh\n'''exec' {shlex.quote(str(python))} \"$0\" \"$@\"\n' '''\n".encode()
    for place, data in files.items():
        is_program = place.startswith(f"{VENV}/bin/")
        if is_program and data.startswith(b"#!python"):
            data = start + data.partition(b"\n")[2]
        spec[place] = File.of(data, EXECUTABLE if is_program or ".so" in place else REGULAR)
        if is_entry_points(place):
            for name, program in _programs(data).items():
                spec[f"{VENV}/bin/{name}"] = File.of(start + program.encode(), EXECUTABLE)
    return spec


def is_entry_points(place: str) -> bool:
    return place.endswith(".dist-info/entry_points.txt")


def with_plugins_of(base: bytes, entry_points: bytes) -> bytes:
    """`entry_points`, with the plugins for pytest that `base` has, in place of its own."""
    parser = _parse(entry_points)
    parser.remove_section("pytest11")
    original = _parse(base)
    if original.has_section("pytest11"):
        parser["pytest11"] = original["pytest11"]
    text = io.StringIO()
    parser.write(text)
    return text.getvalue().encode()


def _path_in_tree(name: str, tree: Path, import_roots: list[str]) -> str | None:
    top = name.partition("/")[0]
    if top.endswith(".dist-info"):
        return None
    for root in import_roots:
        if (tree / root / top).exists():
            return PurePosixPath(root, name).as_posix()
    return None


def _programs(entry_points: bytes) -> dict[str, str]:
    parser = _parse(entry_points)
    programs = {}
    for section in filter(parser.has_section, ("console_scripts", "gui_scripts")):
        for name, value in parser.items(section):
            target = _ENTRY_POINT.match(value)
            if target and re.fullmatch(r"\w[\w.+-]*", name):
                first = target["name"].partition(".")[0]
                programs[name] = (
                    f"import sys\nfrom {target['module']} import {first}\n"
                    f"if __name__ == '__main__':\n    sys.exit({target['name']}())\n"
                )
    return programs


class _EntryPoints(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr  # their names keep their case


def _parse(entry_points: bytes) -> configparser.ConfigParser:
    parser = _EntryPoints(delimiters=("=",), interpolation=None, strict=False)
    try:
        parser.read_string(entry_points.decode(errors="replace"))
    except configparser.Error:
        parser.clear()
    return parser
