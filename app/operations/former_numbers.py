"""Keeps a confirmed find's number in its note when a new examination gives it another.

Numbers are ranks within one examination, and a ground team keeps the one that it was told.
"""

from collections import defaultdict

from app.export.people_search import is_person
from app.flight.review.review import Review
from app.flight.store.edits import AddedSighting, Anchor, EditLog, Note, Verdict
from app.flight.store.flight import Flight

MOST_OTHER_FINDS = 20
"""More confirmed objects than this, people aside, are a count and not finds to call out. A note on
each would bury the operator's own steps of Undo."""
_MOST_NAMED = 3

Numbers = dict[int, Anchor]
"""An anchor of the find that has each number."""


def numbers_of_finds(flight: Flight) -> Numbers:
    """Returns the numbers that the flight now shows for the finds that were confirmed or added."""
    edits = EditLog(flight.database).read().values()
    anchors = [e.anchor for e in edits if isinstance(e, AddedSighting) and not e.note]
    if flight.facts.examination is not None:  # until then, Live's finds go by their Live numbers
        anchors += [e.anchor for e in edits if isinstance(e, AddedSighting) and e.note]
        anchors += [e.anchor for e in edits if isinstance(e, Verdict) and e.standing == "confirmed"]
    if not anchors:
        return {}
    with Review(flight.folder) as review:
        sightings = review.sightings
        is_confirmed = sightings.having("confirmed") & ~sightings.is_clue
        rows = {row for row in map(review.row_at, anchors) if row >= 0 and is_confirmed[row]}
        people = {row for row in rows if is_person(sightings.class_name(row))}
        finds = rows if len(rows - people) <= MOST_OTHER_FINDS else people
        return {sightings.number(row): sightings.anchor(row) for row in finds}


def note_former_numbers(flight: Flight, former: Numbers) -> str:
    """Adds its former number to the note of each find that now has another. Returns a message that
    says so, or an empty text if none has."""
    if not former:
        return ""
    with Review(flight.folder) as review:
        sightings, changes = review.sightings, []
        sentences: dict[int, list[str]] = defaultdict(list)
        for number, anchor in sorted(former.items()):
            if (row := review.row_at(anchor)) >= 0 and sightings.number(row) != number:
                sentences[row].append(f"Called #{number} earlier.")
                changes.append(f"#{number} is now #{sightings.number(row)}")
        notes = [
            (Note(sightings.anchor(row), text), review.crop(row))
            for row, added in sentences.items()
            if (text := sightings.decision(row).note_with(*added)) != sightings.decision(row).note
        ]
    if notes:
        EditLog(flight.database).add_all(notes)
    return _message(flight.facts.name, changes) if changes else ""


def _message(flight_name: str, changes: list[str]) -> str:
    if len(changes) > _MOST_NAMED:
        changes = [f"{len(changes)} finds have new numbers"]
    return f"In {flight_name}, {', '.join(changes)}. A find's note keeps its old number."
