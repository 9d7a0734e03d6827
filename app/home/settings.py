"""The operator's choices, in one JSON file."""

import msgspec

from app.home.paths import home
from detector.atomic import write_atomically
from detector.errors import UserError

FORMAT_VERSION = 1
STARTER = "starter"


class Settings(msgspec.Struct, frozen=True):
    format: int = FORMAT_VERSION
    model: str = STARTER
    model_chosen: bool = False
    """By the operator. Until then, live video gets the starter that suits the computer."""
    flights: tuple[str, ...] = ()
    """Folders outside the library's own that it also lists."""
    recent: tuple[str, ...] = ()
    """Links, without their secrets."""
    alert_classes: tuple[str, ...] = ("person",)


def read_settings() -> Settings:
    path = home() / "settings.json"
    try:
        settings = msgspec.json.decode(path.read_text("utf-8-sig"), type=Settings)
    except FileNotFoundError:
        return Settings()
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise UserError(f"{path} cannot be read ({error}). Correct it or delete it.") from None
    if settings.format != FORMAT_VERSION:
        raise UserError(f"{path} was written by a newer Skytally. Update this one.")
    return settings


def change_settings(**changes: object) -> None:
    settings = msgspec.structs.replace(read_settings(), **changes)
    write_atomically(home() / "settings.json", msgspec.json.format(msgspec.json.encode(settings)))
