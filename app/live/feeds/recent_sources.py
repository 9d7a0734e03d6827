"""Remembers the links that were used lately. The settings hold only what is safe to show."""

import re

from app.home import secrets
from app.home.settings import change_settings, read_settings
from app.video.addresses import scheme_of, without_secrets

LISTENING = "listen"
"""The scheme under which the built-in receiver is listed."""
_MOST = 4
_FETCHED = ("rtsp", "rtmp")
_DJI_PATH = re.compile(r"/streaming/live/\d+$")  # any other path may be, or hold, a secret


def remember_source(address: str) -> None:
    safe = _safe_part(address)
    if scheme_of(address) in _FETCHED:
        secrets.keep(safe, address)
    recent = (safe, *(each for each in read_settings().recent if each != safe))
    for dropped in recent[_MOST:]:
        secrets.keep(dropped, "")
    change_settings(recent=recent[:_MOST])


def _safe_part(address: str) -> str:
    if scheme_of(address) not in _FETCHED:
        return address
    path = _DJI_PATH.search(address)
    return without_secrets(address) + (path[0] if path else "")
