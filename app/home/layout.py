"""How the window was arranged. It is no loss, so a file that cannot be used is passed over."""

from contextlib import suppress
from typing import Annotated

import msgspec

from app.home.paths import home
from detector.atomic import write_atomically
from detector.errors import UserError


class Layout(msgspec.Struct, frozen=True):
    window: bytes = b""
    """Its place and size, in Qt's own form."""
    map_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.38
    """Of the width that a flight's video and map have between them."""


def read_layout() -> Layout:
    try:
        return msgspec.json.decode((home() / "layout.json").read_bytes(), type=Layout)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError):
        return Layout()


def change_layout(**changes: object) -> None:
    layout = msgspec.structs.replace(read_layout(), **changes)
    with suppress(UserError):
        write_atomically(home() / "layout.json", msgspec.json.encode(layout))
