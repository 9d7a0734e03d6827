"""Tells stream addresses from file names, and keeps their passwords off the screen."""

import re

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)


def scheme_of(source: str) -> str | None:
    """In lower case; None for a file name."""
    match = _SCHEME.match(source.strip())
    return match[1].lower() if match else None


def without_secrets(address: str) -> str:
    """Drops the user name, password and query. A password may itself hold `@`, `/` or `?`."""
    scheme, _, rest = address.strip().partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"
