import logging

import pytest

from swe_tasks.runners.commands import log_command


@pytest.mark.parametrize(
    "url",
    [
        "https://user:secret@index.invalid/simple",
        "https://user:se@cret/secret@index.invalid/simple",
        "https://index.invalid/secret/simple",
        "https://index.invalid?token=secret",
    ],
)
def test_the_log_has_an_indexs_host_and_none_of_its_credentials(url, caplog):
    with caplog.at_level(logging.DEBUG, "swe_tasks"):
        log_command(["uv", f"--index={url}"])
    assert caplog.messages == ["running uv --index=https://index.invalid/..."]
