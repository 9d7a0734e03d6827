"""Tells stream addresses from file names, and keeps their passwords off the screen."""

import re

from detector.errors import UserError

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)


def scheme_of(source: str) -> str | None:
    """Returns an address's scheme, such as `rtsp`, in lower case, or None for a file name."""
    match = _SCHEME.match(source.strip())
    return match[1].lower() if match else None


def looks_like_address(source: str) -> bool:
    """Says whether text is a mistyped address, which may hold a password and must not be shown."""
    return bool(re.search(r"^\s*rt[sm]p|:.*@", source, re.IGNORECASE))


def without_secrets(address: str) -> str:
    """Returns only the scheme, host and port, as cameras also take passwords in path and query."""
    scheme, _, rest = address.strip().partition("://")
    authority = re.split(r"[/?#]", rest)[0]
    # With an `@` further on, there is no telling which side of it the password is.
    host = "…" if "@" in rest[len(authority) :] else authority.rpartition("@")[2]
    return f"{scheme}://{host}"


def host_and_port(text: str, usual_port: int | None = None) -> tuple[str, int]:
    """Parses `HOST:PORT`, `:PORT`, `@:PORT` or `PORT` to listen on. No host means every network."""
    host, _, port = text.strip("@/").rpartition(":")
    if not port.isdecimal() and ":" not in text:
        host, port = port, str(usual_port)
    if not (re.fullmatch(r"[\w.-]*", host) and port.isdecimal() and 0 < int(port) < 1 << 16):
        raise UserError("That address needs a port from 1 to 65535, as in udp://:5600.")
    return host or "0.0.0.0", int(port)
