"""Which of the user's git settings hold for our commands: only those on how to reach a repository.

Any other could change a hash, a patch or the output that we read.
"""

import os
import re
from collections.abc import Iterator

from swe_tasks import cache
from swe_tasks.harness.contract.hashing import content_hash

# Variables that change what git makes or prints.
IGNORED_VARIABLES = (
    *("GIT_DEFAULT_HASH", "GIT_DEFAULT_REF_FORMAT", "GIT_TEMPLATE_DIR", "GIT_CONFIG"),
    *("GIT_DIFF_OPTS", "GIT_ATTR_SOURCE", "GIT_NAMESPACE", "GIT_INDEX_FILE"),
    *("GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"),
)
# The arguments of `git config` for the listing that `own_variables` takes.
LIST_SETTINGS = ("--list", "--show-scope", "-z")

_USERS_SCOPES = ("system", "global", "command")
_ACCESS_SETTING = re.compile(r"(credential|http|ssh|url)\..*|core\.(askpass|gitproxy|sshcommand)")
# git's own defaults. They also outrank the settings of a contributor's clone.
_FIXED_SETTINGS = {
    "color.ui": "false",
    "core.abbrev": "auto",
    "core.attributesFile": os.devnull,
    "core.bigFileThreshold": "512m",
    "core.quotePath": "true",
    "diff.indentHeuristic": "true",
    "diff.renameLimit": "1000",
    "diff.suppressBlankEmpty": "false",
    "i18n.logOutputEncoding": "UTF-8",
}


def own_variables(listing: str) -> dict[str, str]:
    """The variables under which git heeds only the settings for access in the user's `listing`."""
    users = list(_users_settings(listing))
    settings = [(name, value) for name, value in users if _ACCESS_SETTING.fullmatch(name)]
    settings += _FIXED_SETTINGS.items()
    safe_folders = [value for name, value in users if name == "safe.directory"]
    variables = {
        "GIT_CONFIG_GLOBAL": _file_of_safe_folders(safe_folders),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_PARAMETERS": "",
        "GIT_CONFIG_COUNT": str(len(settings)),
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_NO_REPLACE_OBJECTS": "1",  # a hash must name the same files for everyone
    }
    for number, (name, value) in enumerate(settings):
        variables[f"GIT_CONFIG_KEY_{number}"] = name
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
    return variables


def _users_settings(listing: str) -> Iterator[tuple[str, str]]:
    """Each name and value that does not come from the repository itself."""
    fields = listing.split("\0")
    for scope, setting in zip(fields[::2], fields[1::2], strict=False):
        name, has_value, value = setting.partition("\n")
        if scope in _USERS_SCOPES:
            yield name, value if has_value else "true"


def _file_of_safe_folders(folders: list[str]) -> str:
    """A configuration file that sets only `safe.directory`.

    Settings in variables would not reach the git that serves a fetch from a local folder.
    """
    if not folders:
        return os.devnull
    lines = ["[safe]"]
    for folder in folders:
        escaped = folder.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        lines.append(f'directory = "{escaped}"')
        if folder and not folder.endswith("*"):
            lines.append(f'directory = "{escaped}/.git"')  # where we run git
    file = cache.path("origins", content_hash(".gitconfig", lines))
    if not file.exists():
        with cache.creating(file) as partial:
            partial.write_bytes(os.fsencode("\n".join(lines) + "\n"))
    return str(file)
