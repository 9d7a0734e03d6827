"""The format version of a JSON file in the data folder."""

import msgspec


class _Versioned(msgspec.Struct):
    format: int = 1


def is_newer(text: str | bytes, known: int) -> bool:
    """To be asked before the rest is read, or a newer file might be taken for a damaged one."""
    return msgspec.json.decode(text, type=_Versioned).format > known
