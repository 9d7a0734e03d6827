"""Finds flights in the library by what the operator types, and sorts them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from app.flight.library import Summary


def _name_in_order(summary: Summary) -> list[Any]:
    """Puts "Day 2" before "Day 10"."""
    parts = re.split(r"([0-9]{1,18})", _plain(summary.name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


ORDERS: dict[str, Callable[[Summary], Any]] = {
    "Newest first": lambda each: -each.started_s,
    "Oldest first": lambda each: each.started_s,
    "By name": _name_in_order,
    "Longest first": lambda each: -each.footage_s,
    "Most people first": lambda each: -each.totals.get("person", 0),
    "Most found first": lambda each: -sum(each.totals.values()),
}


def matching(
    summaries: Iterable[Summary], typed: str, more_about: Callable[[Summary], str]
) -> list[Summary]:
    """Returns the flights that have each typed word in their name, date, details, search or
    classes, or in what `more_about` says of them. Case and accents do not matter."""
    if not (words := _plain(typed).split()):
        return list(summaries)
    described = ((each, _plain(f"{_description(each)} {more_about(each)}")) for each in summaries)
    return [each for each, text in described if all(word in text for word in words)]


def _description(summary: Summary) -> str:
    parts = [summary.name, *summary.totals]
    if facts := summary.facts:
        parts += [
            f"{facts.started:%Y-%m-%d %H:%M %A %B}",
            facts.search.name if facts.search else "",
        ]
        parts += msgspec.structs.astuple(facts.details) if facts.details else ()
    return " ".join(parts)


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each for each in letters if not unicodedata.combining(each))
