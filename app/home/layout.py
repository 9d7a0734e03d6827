"""How the window was arranged. It is no loss, so a file that cannot be used is passed over."""

from contextlib import suppress
from typing import Annotated

import msgspec

from app.home.paths import home
from app.home.versions import is_newer
from detector.atomic import write_atomically
from detector.errors import UserError

FORMAT_VERSION = 1


class Layout(msgspec.Struct, frozen=True):
    format: int = FORMAT_VERSION
    window: bytes = b""
    """Its place and size, in Qt's own form."""
    map_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.38
    """Of the width that a flight's video and map have between them."""


def read_layout() -> Layout:
    return _stored() or Layout()


def change_layout(**changes: object) -> None:
    if stored := _stored():
        layout = msgspec.structs.replace(stored, **changes)
        with suppress(UserError):
            write_atomically(home() / "layout.json", msgspec.json.encode(layout))


def _stored() -> Layout | None:
    """None for a newer Skytally's, which is left as it is."""
    try:
        text = (home() / "layout.json").read_bytes()
        return None if is_newer(text, FORMAT_VERSION) else msgspec.json.decode(text, type=Layout)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError):
        return Layout()
