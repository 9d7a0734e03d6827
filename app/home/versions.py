"""Checks the format version of a JSON file in the data folder."""

import msgspec


class _Versioned(msgspec.Struct):
    format: int = 1


def is_newer(text: str | bytes, known: int) -> bool:
    """Says whether the format is newer than `known`. Ask first, or such a file seems damaged."""
    return msgspec.json.decode(text, type=_Versioned).format > known
