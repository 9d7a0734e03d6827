"""Describes a report's finds, sightings and bookmarks, each as a card with its picture."""

from collections.abc import Iterator, Sequence

import numpy as np

from app.export.report.blocks import Block, Card, Cards, Heading, Section, Table, Text
from app.export.report.selection import Selection
from app.flight.review.pointing import position_in_picture
from app.flight.store.flight import Flight
from app.geo.coordinates import USUAL_FORM
from app.geo.position import Position
from app.system.threads.progress import OnProgress

_FIND_COLUMNS, _SIGHTING_COLUMNS, _BOOKMARK_COLUMNS = 4, 5, 2
_FIRST_FINDS, _MORE_FINDS = 8, "More confirmed finds"


def first_finds(selection: Selection) -> Iterator[Block]:
    """Yields as many confirmed finds as leave the map and the counts near the front."""
    if not selection.confirmed:
        yield Heading("Confirmed finds")
        yield Text("None has been confirmed so far.")
        return
    yield Heading(f"Confirmed finds: {selection.confirmed_text}")
    yield from _finds(selection, selection.confirmed[:_FIRST_FINDS])
    if more := len(selection.confirmed[_FIRST_FINDS:]):
        yield Text(f"The other {more} are under “{_MORE_FINDS}”.", "strong")


def further_finds(selection: Selection) -> Iterator[Block]:
    if rows := selection.confirmed[_FIRST_FINDS:]:
        yield Heading(_MORE_FINDS)
        yield from _finds(selection, rows)


def unconfirmed_sections(selection: Selection, *, names_flight: bool) -> Iterator[Section]:
    suffix = f" in {selection.review.flight.facts.name}" if names_flight else ""
    number = selection.review.sightings.number
    for title, rows, meaning in (
        ("Unconfirmed sightings", selection.unconfirmed, "The model found these"),
        ("Clues", selection.clues, "These stood out from the ground, and are in no count"),
    ):
        if not (pictured := [row for row in rows.tolist() if row in selection.crops]):
            continue
        text = f"{meaning}. Nobody has confirmed or dismissed them."
        if len(pictured) < len(rows):
            text += f" {len(pictured)} of {len(rows)} are shown. The CSV lists them all."
        cards = [_card(selection, row, USUAL_FORM) for row in sorted(pictured, key=number)]
        yield Section(title + suffix, [Text(text, "quiet"), Cards(cards, _SIGHTING_COLUMNS)])


def bookmarks(selection: Selection, progress: OnProgress) -> Iterator[Block]:
    if not selection.bookmarks:
        return
    flight, poses = selection.review.flight, selection.review.positions.camera_poses
    pictures, cards = selection.bookmark_pictures(progress), []
    for each in selection.bookmarks:
        middle = np.divide(flight.segment_at(each.time_s).size, 2)
        lines = [Text(_when(flight, each.time_s), "strong"), Text(each.text)]
        if position := position_in_picture(flight, poses, each.time_s, middle):
            subject = "" if position.no_position_reason else "Middle of the picture: "
            lines.append(Text(subject + position.text(selection.request.form), "quiet"))
        cards.append(Card(pictures.get(each.time_s, b""), [line for line in lines if line.text]))
    yield Heading("Bookmarks")
    yield Cards(cards, _BOOKMARK_COLUMNS)


def _finds(selection: Selection, rows: Sequence[int]) -> Iterator[Block]:
    """Yields cards of the finds, and a table of any that are beyond the limit on crops."""
    form = selection.request.form
    yield Cards(
        [_card(selection, row, form) for row in rows if row in selection.crops], _FIND_COLUMNS
    )
    if others := [_lines(selection, row, form) for row in rows if row not in selection.crops]:
        cells = [[name, Text("; ".join(each.text for each in rest))] for name, *rest in others]
        yield Table(("Find", "Where and when"), cells)


def _card(selection: Selection, row: int, form: str) -> Card:
    return Card(selection.crops[row], _lines(selection, row, form))


def _lines(selection: Selection, row: int, form: str) -> list[Text]:
    review, sightings = selection.review, selection.review.sightings
    record, decision = sightings.records[row], sightings.decision(row)
    name, drawn = sightings.name(row), sightings.drawn_box_behind(row)
    if sightings.is_clue[row]:
        name += f": {review.kind(row)}"
    elif decision.standing != "confirmed":
        name += f", {record['score']:.0%}"
    origin = ""
    if drawn:
        origin = f"Added {'on the map' if drawn.is_only_on_map else 'by the operator'}"
    position = review.position(row)
    time_s = position.time_s if position and position.moving else float(record["best_s"])
    lines = [
        Text(name, "strong"),
        *_position_lines(position, form),
        Text(_when(review.flight, time_s), "quiet"),
        Text(origin, "quiet"),
        Text(decision.note),
    ]
    return [line for line in lines if line.text]


def _position_lines(position: Position | None, form: str) -> list[Text]:
    if not position:
        return []
    written = [Text(position.written(each)) for each in dict.fromkeys((form, USUAL_FORM))]
    return [*written, Text(position.caveat, "strong" if position.no_position_reason else "plain")]


def _when(flight: Flight, time_s: float) -> str:
    """Returns the moment's name, with the time of day if that is known."""
    clock = "" if flight.facts.clock_guessed else f", at {flight.facts.clock(time_s):%H:%M:%S}"
    return flight.name_of_moment(time_s) + clock
