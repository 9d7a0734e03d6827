"""Small records are kept in a flight as JSON."""

from typing import Any

import msgspec

from detector.errors import UserError


def encode(record: object) -> str:
    try:
        return msgspec.json.encode(record).decode()
    except UnicodeEncodeError as error:
        raise UserError(f"{error.object!a} is not valid Unicode. Rename it.") from None


def decode(text: str, kind: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise UserError(f"The flight is damaged ({error}). Copy it again.") from None
