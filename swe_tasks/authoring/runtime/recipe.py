"""Read the file of `--recipe`: what the user has settled for all tasks of a repository."""

import tomllib
from pathlib import Path
from typing import NamedTuple

from swe_tasks.errors import TaskError, UsageError
from swe_tasks.task.manifest import MANIFEST, Runtime, Tests, parse_manifest

_MAX_BYTES = 1 << 20
_REST_OF_MANIFEST = 'schema_version = 1\nrepo = ""\ntitle = ""\n'


class Recipe(NamedTuple):
    """Two tables of a manifest. Only the keys that are set in them count."""

    runtime: Runtime = Runtime()
    tests: Tests = Tests()


NO_RECIPE = Recipe()


def read_recipe(file: Path) -> Recipe:
    try:
        with file.open(encoding="utf-8-sig") as source:
            text = source.read(_MAX_BYTES + 1)
        if len(text) > _MAX_BYTES:
            raise UsageError(f"{file} is past a recipe's limit of 1 MB. Name the right file.")
        others = sorted(tomllib.loads(text).keys() - set(Recipe._fields))
        if others:
            raise UsageError(
                f"{file}: a recipe has only the tables [runtime] and [tests]. "
                f"Remove `{others[0]}`, or move it into one of them."
            )
        manifest = parse_manifest(_REST_OF_MANIFEST + text)
    except OSError as error:
        raise UsageError(f"{file} can't be read: {error.strerror}. Check --recipe.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}. Correct that line.") from None
    except TaskError as error:
        raise UsageError(str(error).replace(f"{MANIFEST}:", f"{file}:")) from None
    return Recipe(manifest.runtime, manifest.tests)
