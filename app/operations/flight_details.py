"""Keeps a flight's incident, operator and aircraft, and remembers the last two for the next."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from app.flight.store.flight import Details, Facts, Flight
from app.operations.hand_over import remember, remembered
from detector.errors import UserError


def suggested_details(facts: Facts) -> Details:
    """Returns the flight's details, or if it has had none the last operator and aircraft."""
    settings = remembered()
    return facts.details or Details(operator=settings.operator, aircraft=settings.aircraft)


def save_details(flight: Flight, details: Details) -> None:
    before = flight.facts.details or Details()
    if details != before:
        flight.change(details=details)
    if details.operator != before.operator:
        remember(operator=details.operator)
    if details.aircraft != before.aircraft:
        remember(aircraft=details.aircraft)


def give_details(flights: Sequence[Flight], given: Mapping[str, str]) -> None:
    """Sets the given details of a report's first flight, and of the others where they have none.
    A flight that cannot be written to has them for as long as it stays open."""
    for flight in flights:
        own = flight.facts.details or Details()
        is_first = flight is flights[0]
        changes = {name: text for name, text in given.items() if is_first or not getattr(own, name)}
        details = msgspec.structs.replace(suggested_details(flight.facts), **changes)
        if changes:
            with suppress(UserError):
                save_details(flight, details)
        flight.facts = msgspec.structs.replace(flight.facts, details=details)
