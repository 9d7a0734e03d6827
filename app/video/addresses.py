"""Tells stream addresses from file names, and keeps their passwords off the screen."""

import re

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)


def scheme_of(source: str) -> str | None:
    """In lower case; None for a file name."""
    match = _SCHEME.match(source.strip())
    return match[1].lower() if match else None


def looks_like_address(source: str) -> bool:
    """A mistyped one, which may hold a password and so must not be repeated."""
    return bool(re.search(r"^\s*rtsp|:.*@", source, re.IGNORECASE))


def without_secrets(address: str) -> str:
    """Only the host and port, as cameras also take passwords in the path and query."""
    scheme, _, rest = address.strip().partition("://")
    host = re.split(r"[/?]", rest.rpartition("@")[2])[0]  # a password may itself hold `@` or `/`
    return f"{scheme}://{host}"
