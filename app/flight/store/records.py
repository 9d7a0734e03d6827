"""Converts a flight's small records to and from JSON."""

from functools import cache
from typing import Any

import msgspec

from detector.errors import UserError

_decoder_for = cache(msgspec.json.Decoder)  # making one takes ten times as long as using it


def encode(record: object) -> str:
    try:
        return msgspec.json.encode(record).decode()
    except UnicodeEncodeError as error:
        raise UserError(f"{error.object!a} is not valid Unicode. Rename it.") from None


def decode(text: str, kind: Any) -> Any:
    try:
        return _decoder_for(kind).decode(text)
    except (msgspec.DecodeError, TypeError) as error:
        raise UserError(f"The flight is damaged ({error}). Copy it again.") from None
