"""Reads and changes the operator's settings, which are kept in one JSON file."""

import filelock
import msgspec

from app.home.paths import home
from detector.atomic import write_atomically
from detector.errors import UserError

FORMAT_VERSION = 2
STARTER = "starter"
_LOCK_TIMEOUT_S = 5


class TakServer(msgspec.Struct, frozen=True):
    """Where Cursor-on-Target events go when the operator sends one."""

    address: str = ""
    certificate: str = ""
    """The path of a PEM file with the operator's certificate and key, for TLS."""
    authority: str = ""
    """The path of a PEM file with the authority that signed the server's certificate."""


class Settings(msgspec.Struct, frozen=True):
    format: int = FORMAT_VERSION
    model: str = STARTER
    model_chosen: bool = False
    """Until the operator picks a model, live video gets the starter that suits the computer."""
    renamed_models: dict[str, str] = {}
    """The present name for each earlier one, which cards, runs and flights may still hold."""
    removed_models: dict[str, str] = {}
    """The parent of each model that was removed, so that rolling back can pass over it."""
    flights: tuple[str, ...] = ()
    """The library also lists these flight folders, which lie outside its own."""
    recent: tuple[str, ...] = ()
    """These are the addresses of recent links, without their secrets."""
    alert_classes: tuple[str, ...] = ("person",)
    coordinate_form: str = ""
    """The name of the format in which positions are shown and copied."""
    tak: TakServer = TakServer()
    operator: str = ""
    """This and the aircraft are the last that a flight's details were given."""
    aircraft: str = ""


class _Versioned(msgspec.Struct):
    format: int = 1


def is_newer(text: str | bytes, known: int) -> bool:
    """Says whether a JSON file's format is newer than `known`. Such a file may seem damaged."""
    return msgspec.json.decode(text, type=_Versioned).format > known


def read_settings() -> Settings:
    path = home() / "settings.json"
    try:
        if is_newer(text := path.read_text("utf-8-sig"), FORMAT_VERSION):
            raise UserError(f"{path} was written by a newer Skytally. Update this one.")
        return msgspec.json.decode(text, type=Settings)
    except FileNotFoundError:
        return Settings()
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise UserError(f"{path} cannot be read ({error}). Correct it or delete it.") from None


def change_settings(**changes: object) -> None:
    """Changes settings under a lock. A value may be a function from the old value to the new."""
    path = home() / "settings.json"
    try:
        with filelock.FileLock(home() / ".settings", _LOCK_TIMEOUT_S):
            old = read_settings()
            new = {k: v(getattr(old, k)) if callable(v) else v for k, v in changes.items()}
            settings = msgspec.structs.replace(old, format=FORMAT_VERSION, **new)
            write_atomically(path, msgspec.json.format(msgspec.json.encode(settings)))
    except OSError as error:
        raise UserError(f"{path} cannot be changed ({error}). Check its folder.") from None
