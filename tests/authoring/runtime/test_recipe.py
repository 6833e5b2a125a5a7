"""Reading `--recipe`."""

from datetime import date

import pytest

from swe_tasks.authoring.runtime.recipe import read_recipe
from swe_tasks.errors import UsageError


def test_only_the_keys_that_are_written_are_set(tmp_path):
    file = tmp_path / "recipe.toml"
    file.write_bytes(b'\xef\xbb\xbf[runtime]\r\nas_of = 2021-06-01\r\nbuild = "Plain"\r\n')
    recipe = read_recipe(file)
    expected = {"as_of": date(2021, 6, 1), "build": "plain"}
    assert recipe.runtime.model_dump(exclude_unset=True) == expected
    assert not recipe.tests.model_fields_set


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "can't be read"),
        (b"\xff\xfe[", "not UTF-8"),
        (b"\n[runtime", "line 2|end of document"),
        (b'python = "3.8"', "Remove `python`"),
        (b"[runtime]\npython = 3.10", "in quotes"),
        (b'[runtime]\npython = "2.7"', "3.6 or later"),
        (b"[tests]\ncomand = 'x'", "Did you mean `tests.command`"),
    ],
)
def test_a_fault_is_named_with_the_file(tmp_path, content, said):
    file = tmp_path / "recipe.toml"
    if content:
        file.write_bytes(content)
    with pytest.raises(UsageError, match=said) as raised:
        read_recipe(file)
    assert str(raised.value).startswith(str(file))
