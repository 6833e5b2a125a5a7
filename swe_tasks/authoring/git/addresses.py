"""A repository's address, in the forms that may be stored and shown."""

import re

_URL = re.compile(r"(https?|git|ssh)://(?:[^/]*@)?([^/?#]+)/([^?#]+).*")
# Such as git@example.org:acme/stats.git. A host of one letter would be a Windows drive.
_SHORT_SSH = re.compile(r"(?:[^/@]+@)?([^/:@]{2,}):(?!//)/?(.+)")


def public_url(address: str) -> str | None:
    """`address` as anyone can fetch it: without credentials, and None for a local path."""
    if found := _URL.fullmatch(address):
        scheme, host, path = found.groups()
    elif found := _SHORT_SSH.fullmatch(address):
        scheme = "ssh"
        host, path = found.groups()
    else:
        return None
    if scheme == "ssh":
        scheme = "https"
        host = host.partition(":")[0]  # the port was ssh's
    if not host:
        return None
    return f"{scheme}://{host}/{path.rstrip('/')}"


def without_credentials(address: str) -> str:
    """`address` without its user and password, for a message or the log."""
    return re.sub(r"(?<=://)[^/]*@", "", address)
