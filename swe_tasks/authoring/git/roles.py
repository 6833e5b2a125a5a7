"""Tell whether a file belongs to the tests or to the source, by who uses it."""

import posixpath
import re
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import Literal

from swe_tasks.harness.policy.protected_files import is_protected

from .kinds import DOCUMENT, PROJECT_FILE, TEST_FOLDER, TOOL, is_code, is_test_module
from .mentions import Mentions, Reach, read_mentions
from .tree import Tree

Role = Literal[
    "test",
    "source",
    "other",  # neither uses it, as with a changelog
    "unclaimed",  # nothing shows that the source uses it, and the tests may
    "disputed",  # it may be a helper of the tests, or a part of the fix
]

_TEST_WORD = r"(unit|py)?test(s|ing|lib|kit|utils?|helpers?|support|data|cases?)?"
_TESTING_NAME = re.compile(rf"(^|[/_-])({_TEST_WORD}|fixtures?|mocks?|fakes?)([/_.-]|$)")
_HELPER_NAME = re.compile(r"(^|[/_-])(helpers?|support|factor(y|ies)|stubs?|harness)([/_.-]|$)")
_VAGUE_NAME = re.compile(r"(^|/)_?(common|shared|utils?|tools|checks?)(/|\.py$)")
_SAMPLES_FOLDER = re.compile(
    r"(^|[/_-])(examples?|samples?|cases|data|golden|expected|snapshots|inputs?|corpus)[/_-]"
)
_CHECKS = re.compile(
    rb"^(import|from) (pytest|unittest|mock|hypothesis)\b"
    rb"|^def _?(assert|check|expect).*\n +assert ",
    re.MULTILINE,
)
_TEST_FUNCTION = re.compile(rb"^\s*(async )?def test_", re.MULTILINE)
_MAY_NAME_FILES = (".sh", ".c", ".cc", ".cpp", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_MAX_READER_BYTES = 1 << 20


class Roles:
    """The roles of a tree's files. `added` are those that the change creates."""

    def __init__(self, tree: Tree, source_paths: Collection[str], added: Collection[str]) -> None:
        self._tree = tree
        self._source_paths = source_paths
        self._added = added
        self._known: dict[str, Role] = {}
        self._importers = cache(tree.importers)
        self._readers = cache(self._find_readers)

    def of(self, path: str) -> Role:
        if path not in self._known:
            self._known[path] = "other"  # files that use each other prove nothing by that
            self._known[path] = self._decide(path)
        return self._known[path]

    def _decide(self, path: str) -> Role:
        if is_protected(path, (), self._source_paths):
            return "test"
        if is_test_module(self._tree, path):
            return "source" if self._only_looks_like_tests(path) else "test"
        if folder := TEST_FOLDER.match(path):
            return "source" if self._source_uses(folder[0].rstrip("/"), path) else "test"
        if PROJECT_FILE.fullmatch(path):
            return "other"
        if DOCUMENT.fullmatch(path) and not self._tree.top_package(path):
            return "other"
        if not is_code(self._tree, path):
            return self._role_of_data(path)
        return self._role_of_code(path) if self._has_plain_source else "source"

    def tests_may_read(self, path: str) -> bool:
        """Whether a test's own code leads to a document."""
        entry = PurePosixPath(path.partition("/")[0])
        for module in self._tree.modules:
            if not (is_protected(module, ()) or is_test_module(self._tree, module)):
                continue
            if not self._holds_any(module, [entry.stem]):
                continue
            if read_mentions(module, self._tree.read(module)).reach(path, 0) >= Reach.FOLDER:
                return True
        return False

    def _only_looks_like_tests(self, path: str) -> bool:
        """Whether a module has no test but by its names, as with a `TestClient` in test.py."""
        if _TEST_FUNCTION.search(self._tree.read(path)):
            return False
        return self._is_imported_by(path, "source")

    def _source_uses(self, folder: str, path: str) -> bool:
        """Whether the source needs a file, though its folder is named like those of tests."""
        inside = [module for module in self._tree.modules if module.startswith(f"{folder}/")]
        if any(is_test_module(self._tree, module) for module in inside):
            return False
        if not path.endswith(".py"):
            source = self._reach(path, "source")
            return source >= Reach.FOLDER and source >= self._reach(path, "test")
        return self._is_imported_by(folder, "source") or self._is_shipped(folder)

    def _role_of_data(self, path: str) -> Role:
        source = self._reach(path, "source")
        tests = self._reach(path, "test")
        if self._is_in_product(path):
            if source >= Reach.FOLDER or tests < Reach.FOLDER or self._source_names(path):
                return "source"
            return "disputed" if source and not self._has_testing_name(path) else "test"
        if source >= Reach.FOLDER:
            return "disputed" if tests > source else "source"
        if self._reach(path, "disputed") >= Reach.FOLDER:
            return "disputed"
        if tests >= Reach.FOLDER:
            return "test"
        return "disputed" if source else "unclaimed"

    def _role_of_code(self, path: str) -> Role:
        """Code is source unless something sets it apart, as tests are all that use most of it."""
        if self._is_in_product(path):
            is_suspect = self._has_testing_name(path) and self._only_tests_import(path)
            return "disputed" if is_suspect else "source"
        is_named_like_helper = _TESTING_NAME.search(path) or _HELPER_NAME.search(path)
        if self._only_tests_import(path):
            if is_named_like_helper or _CHECKS.search(self._tree.read(path)):
                return "test"
            if self._has_test_of_its_name(path):
                return "source"
            is_vague = _VAGUE_NAME.search(path) or _SAMPLES_FOLDER.search(path)
            return "disputed" if is_vague or path in self._added else "source"
        if _has_suspect_name(path) and not self._is_imported_by(path, "source"):
            return self._role_of_sample(path)
        return "source"

    def _role_of_sample(self, path: str) -> Role:
        """The role of code that is not imported, and may be a test's input."""
        if self._is_offered(path):
            return "source"
        tests_read_it = self._reach(path, "test") >= Reach.FOLDER
        if self._reach(path, "source") >= Reach.FOLDER:
            return "disputed" if tests_read_it and _TESTING_NAME.search(path) else "source"
        return "test" if tests_read_it else "disputed"

    def _has_testing_name(self, path: str) -> bool:
        """Whether the part of a path inside its package suggests tests."""
        return bool(_TESTING_NAME.search(path.removeprefix(self._tree.top_package(path) or "")))

    def _is_in_product(self, path: str) -> bool:
        """Whether a file is in a package, and not in one that may be the tests' own."""
        package = self._tree.top_package(path)
        if not package:
            return False
        is_new = f"{package}/__init__.py" in self._added
        if package.startswith("src/") or not (is_new or _has_suspect_name(f"{package}/")):
            return True
        if not self._has_plain_source or self._is_offered(f"{package}/__init__.py"):
            return True
        return self._is_imported_by(package, "source")

    def _only_tests_import(self, path: str) -> bool:
        """Whether tests import a module to use it, and nothing shows that it is what they test."""
        if not path.endswith(".py") or self._is_imported_by(path, "source"):
            return False
        package = self._tree.top_package(path)
        is_in_helpers = package and not self._is_in_product(path)
        unit = package if package and is_in_helpers else path
        return self._is_imported_by(unit, "test") and not self._is_offered(path)

    def _is_offered(self, path: str) -> bool:
        """Whether a module has a test file of its own, is shipped by name, or is documented."""
        if not path.endswith(".py"):
            return False
        name = self._tree.dotted_name(path)
        last = name.rpartition(".")[2].lstrip("_")
        if {f"test_{last}.py", f"{last}_test.py"} & self._module_names or self._is_shipped(path):
            return True
        usage = rf"(import|from|module::) {re.escape(name)}\b"
        if "." in name:
            usage = rf"\b{re.escape(name)}\b"
        return any(_holds(self._tree.read(document), usage) for document in self._documents)

    def _has_test_of_its_name(self, path: str) -> bool:
        """Whether a module's importers have a `test_median` or a `TestMedian` for median.py."""
        name = re.escape(self._tree.dotted_name(path).rpartition(".")[2]).replace("_", "_?")
        definition = rf"(?i)\b(def|class) test_?{name}"
        return any(_holds(self._tree.read(module), definition) for module in self._importers(path))

    def _is_shipped(self, path: str) -> bool:
        """Whether the project's metadata names a module or a package as its own."""
        name = re.escape(self._tree.dotted_name(path)).replace("_", "[_-]")
        listed = rf"\b(name|packages|py[_-]modules)\s*=\s*(\[[^\]]*)?[\"' ]{name}[\"'\n]"
        files = {"pyproject.toml", "setup.py", "setup.cfg"} & self._tree.paths
        return any(_holds(self._tree.read(file), listed) for file in files)

    def _is_imported_by(self, path: str, role: Role) -> bool:
        importers = self._importers(path)
        if role == "source" and not TOOL.match(path):
            importers = [module for module in importers if not TOOL.match(module)]
        return any(self.of(module) == role for module in importers)

    def _source_names(self, path: str) -> bool:
        """Whether the source spells a file's name, with or without its folder."""
        name = posixpath.basename(path)
        readers = [mentions.file for mentions in self._readers(path) if mentions.names(name)]
        return any(self.of(reader) == "source" for reader in readers)

    def _reach(self, path: str, role: Role) -> Reach:
        """How plainly the files of a role lead to `path`. One may name its folder, another it."""
        depth = self._entry_depth(path)
        best = Reach.NONE
        is_named = False
        for mentions in self._readers(path):
            reach = mentions.reach(path, depth)
            if not reach or self.of(mentions.file) != role:
                continue
            if role != "test" and TOOL.match(mentions.file):
                reach = Reach.HINT
            best = max(best, reach)
            is_named = is_named or mentions.names(posixpath.basename(path))
        return Reach.EXACT if best == Reach.FOLDER and is_named else best

    def _entry_depth(self, path: str) -> int:
        """How many folders of `path` a reader need not name, as they are the product's own."""
        depth = self._tree.source_depth(path)
        package = self._tree.top_package(path)
        if package and not self._is_in_product(path):
            return min(depth, package.count("/"))
        if _has_suspect_name("/".join(path.split("/")[:depth]) + "/") and not package:
            return 0  # a sample project
        return depth

    def _find_readers(self, path: str) -> list[Mentions]:
        """The mentions of each file that may have a part of `path` in it."""
        file = PurePosixPath(path)
        depth = self._entry_depth(path)
        words = list(file.parts[depth:])
        if file.suffix not in ("", ".py"):
            words.append(file.suffix)
        readers = {module for module in self._tree.modules if self._holds_any(module, words)}
        for module in self._tree.modules:
            if posixpath.dirname(module) == "/".join(file.parts[:depth]):
                readers.add(module)  # it may look beside itself
        # Other files count only if they name this one, or all data would have to be judged.
        readers.update(other for other in self._settings if self._holds_any(other, [file.name]))
        return [read_mentions(name, self._tree.read(name)) for name in sorted(readers - {path})]

    def _holds_any(self, file: str, words: Iterable[str]) -> bool:
        data = self._tree.read(file)
        if len(data) > _MAX_READER_BYTES:
            return False
        return any(word.encode(errors="replace") in data for word in words)

    @cached_property
    def _settings(self) -> list[str]:
        """The files besides modules that may lead to other files."""
        return [path for path in self._tree.paths if path.endswith(_MAY_NAME_FILES)]

    @cached_property
    def _has_plain_source(self) -> bool:
        """Whether any module is beyond suspicion. If none is, the project is itself for testing."""
        for module in self._tree.modules:
            if _has_suspect_name(module) or is_protected(module, ()) or TOOL.match(module):
                continue
            if not (PROJECT_FILE.fullmatch(module) or DOCUMENT.fullmatch(module)):
                return True
        return False

    @cached_property
    def _module_names(self) -> set[str]:
        return {posixpath.basename(module) for module in self._tree.modules}

    @cached_property
    def _documents(self) -> list[str]:
        prose = (path for path in self._tree.paths if path.endswith((".md", ".rst", ".txt")))
        return [path for path in prose if DOCUMENT.fullmatch(path)]


def _has_suspect_name(path: str) -> bool:
    return any(name.search(path) for name in (_TESTING_NAME, _HELPER_NAME, _SAMPLES_FOLDER))


def _holds(data: bytes, pattern: str) -> bool:
    return bool(re.search(pattern.encode(errors="replace"), data))
