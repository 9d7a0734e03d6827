"""Takes passwords and keys out of text that others wrote, such as a library's error."""

import base64
import re
from urllib.parse import quote, unquote

HIDDEN = "[hidden]"

_ADDRESS = re.compile(r"\b(rt[sm]?p\w{0,2}|tcp|udp|srt|https?):[/\\]+\S+", re.IGNORECASE)
_SHORTEST_PART = 4
_USUAL_PARTS = {"live", "stream", "streaming"}

_secrets: set[str] = set()


def conceal(secret: str) -> None:
    """Registers a secret for `redacted` to hide, in any letter case and however a URL spells it."""
    spellings = {secret, unquote(secret), quote(secret, safe="", errors="replace")}
    # Its parts too, as `repr` and parsers escape and cut at whatever lies between them.
    parts = {part for each in spellings for part in re.findall(r"[A-Za-z0-9]+", each)}
    parts = {part for part in parts if len(part) >= _SHORTEST_PART}
    _secrets.update((spellings | parts) - _USUAL_PARTS - {""})


def conceal_address(address: str) -> None:
    """Conceals all of an address but host and port, as passwords also go in the path and query."""
    login, _, location = address.strip().partition("://")[2].rpartition("@")
    # With an `@` beyond the first slash, there is no telling which part is the host.
    path = location if re.search(r"[/?#]", login) else re.sub(r"^[^/?#]*.?", "", location)
    for secret in (login, login.partition(":")[2], path):
        conceal(secret)
    if login:  # as RTSP sends it
        _secrets.add(base64.b64encode(unquote(login).encode(errors="replace")).decode())


def redacted(text: str) -> str:
    """Returns the text with every address and every concealed secret hidden."""
    text = _ADDRESS.sub(rf"\1://{HIDDEN}", text)
    patterns = [
        re.escape(each) if len(each) >= _SHORTEST_PART else rf"(?<!\w){re.escape(each)}(?!\w)"
        for each in sorted(_secrets.copy(), key=len, reverse=True)
    ]
    return re.sub("|".join(patterns), HIDDEN, text, flags=re.IGNORECASE) if patterns else text
