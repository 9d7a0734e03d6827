"""Puts counts of objects into words."""

from collections.abc import Mapping

_PLURALS = {
    "person": "people",
    "bus": "buses",
    **{
        name: f"{name}s"
        for name in ("car", "truck", "bike", "van", "vehicle", "boat", "object", "clue", "still")
    },
}


def count_text(count: object, name: str) -> str:
    """Returns a text such as "1 car" or "3 (2 to 4) people". A class that the operator named may
    be in any language, so it keeps its form, as in "forklift: 2"."""
    if str(count) == "1":
        return f"1 {name}"
    return f"{count} {_PLURALS[name]}" if name in _PLURALS else f"{name}: {count}"


def counts_text(counts: Mapping[str, object]) -> str:
    return ", ".join(count_text(count, name) for name, count in counts.items())
