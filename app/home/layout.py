"""Remembers how the window looked and was arranged. A file that cannot be used is ignored."""

from contextlib import suppress
from typing import Annotated, Literal

import msgspec

from app.home.paths import home
from app.home.settings import is_newer
from detector.atomic import write_atomically
from detector.errors import UserError

FORMAT_VERSION = 2
Theme = Literal["dark", "sunlight"]


class Layout(msgspec.Struct, frozen=True):
    format: int = FORMAT_VERSION
    window: bytes = b""
    """This is the window's position and size, as `QWidget.saveGeometry` gives them."""
    map_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.38
    """The map takes this share of the width that a flight's video and map have between them."""
    theme: Theme = "dark"
    text_percent: Annotated[int, msgspec.Meta(ge=100, le=200)] = 100
    """Everything in the window is drawn at this share of its usual size."""
    flight_order: str = ""
    """The name of the order in which the library lists flights."""


def read_layout() -> Layout:
    return _stored() or Layout()


def change_layout(**changes: object) -> None:
    if stored := _stored():
        layout = msgspec.structs.replace(stored, format=FORMAT_VERSION, **changes)
        with suppress(UserError):
            write_atomically(home() / "layout.json", msgspec.json.encode(layout))


def _stored() -> Layout | None:
    """Reads the layout, or returns None for a newer Skytally's file, which must not be changed."""
    try:
        text = (home() / "layout.json").read_bytes()
        return None if is_newer(text, FORMAT_VERSION) else msgspec.json.decode(text, type=Layout)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError):
        return Layout()
