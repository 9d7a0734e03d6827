"""Describes one flight in a report: its details, finds, map, counts and gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from app.counting.wording import count_text
from app.export.colours import class_rgb
from app.export.licences import ModelTerms
from app.export.people_search import is_person
from app.export.report.blocks import SIGNATURE, Block, Heading, Picture, Section, Table, Text
from app.export.report.map_blocks import map_blocks
from app.export.report.plot import plot_in_view
from app.export.report.selection import Selection
from app.export.report.sighting_cards import bookmarks, first_finds, further_finds
from app.export.tables import seen_in_range
from app.flight.review.activity import most_in_view
from app.flight.review.remarks import size_warning
from app.flight.review.review import Review
from app.flight.store.flight import Details
from app.flight.store.spans import Span, clock_text
from app.system.threads.progress import OnProgress, part_of

NO_PROOF_OF_ABSENCE = (
    "Cover hides people and things from a camera, and the model and the operator can miss what is "
    "in view. This report cannot show that any ground is empty."
)
_PLOT_BINS = 200
_MOST_FILES_NAMED = 4


def flight_section(selection: Selection, progress: OnProgress) -> Section:
    review = selection.review
    most = most_in_view(review, np.linspace(*selection.span, _PLOT_BINS + 1))
    blocks: list[Block] = [
        _details(selection),
        *_licence_warning(selection),
        *first_finds(selection),
        *_still_to_review(selection),
        Text(NO_PROOF_OF_ABSENCE, "warning"),
        SIGNATURE,
        *map_blocks(selection, part_of(progress, 0, 0.8)),
        *_counts(selection, most),
        *_gaps(selection, most),
        *further_finds(selection),
        *bookmarks(selection, part_of(progress, 0.8, 1)),
    ]
    if pictures := selection.line_and_zone_pictures():
        blocks.append(Heading("Lines and zones"))
        blocks += [Picture(jpeg, "Where the lines and zones lie") for jpeg in pictures]
    return Section(review.flight.facts.name, blocks)


def _details(selection: Selection) -> Table:
    review, (start_s, end_s) = selection.review, selection.span
    flight, facts = review.flight, review.flight.facts
    details, start, end = facts.details or Details(), facts.clock(start_s), facts.clock(end_s)
    guessed = ", estimated from the file's date" if facts.clock_guessed else ""
    names = [each.name for each in flight.segments if each.start_s < end_s and each.end_s > start_s]
    files = ", ".join(names[:_MOST_FILES_NAMED])
    if more := len(names[_MOST_FILES_NAMED:]):
        files += f" and {more} more"
    times = f"{clock_text(start_s)} to {clock_text(end_s)} of "
    rows = {
        "Incident": details.incident,
        "Operator": details.operator,
        "Aircraft": details.aircraft,
        "Flown": f"{start:%Y-%m-%d %H:%M:%S} to {end:%H:%M:%S (UTC%z)}{guessed}",
        "Footage": files if flight.only_stills else times + files,
        "Model": "None: the flight has not been examined",
    }
    if review.examination:
        method, threshold = review.examination.method, review.box_filter.threshold
        rows["Model"] = f"{method.name}, at a confidence threshold of {threshold:.0%}"
        rows["Its licence"] = ModelTerms.of(method).licence
    rows["Classes left out"] = ", ".join(sorted(review.box_filter.hidden))
    return Table((), [[Text(name, "quiet"), Text(value)] for name, value in rows.items() if value])


def _licence_warning(selection: Selection) -> Iterator[Block]:
    examination = selection.review.examination
    if examination and (warning := ModelTerms.of(examination.method).warning):
        yield Text(warning, "warning")


def _still_to_review(selection: Selection) -> Iterator[Block]:
    review = selection.review
    dismissed = review.sightings.listed(review.box_filter, "dismissed")
    in_range = seen_in_range(review, selection.request)
    dismissed, faint = np.intersect1d(dismissed, in_range), _faint(review, in_range)
    counts = review.sightings.count(selection.unconfirmed)
    waiting = [count_text(count, name) for name, count in counts.items() if count]
    if len(selection.clues):
        waiting.append(count_text(len(selection.clues), "clue"))
    unreviewed = f"Not yet reviewed: {', '.join(waiting)}. " if waiting else ""
    yield Text(f"{unreviewed}Dismissed by the operator: {len(dismissed)}.{faint}")
    if review.flight.only_stills:
        stills = [
            each for each in review.flight.segments if _is_within(each.start_s, selection.span)
        ]
        seen = sum(each.start_s in review.flight.facts.seen_stills for each in stills)
        yield Text(f"The operator has looked at {seen} of the {len(stills)} photographs.")


def _faint(review: Review, in_range: np.ndarray) -> str:
    """Says how many possible people nobody has looked at, since the model was unsure of them."""
    sightings = review.sightings
    waiting = sightings.listed(replace(review.box_filter, threshold=0), "unreviewed")
    waiting = np.intersect1d(waiting, in_range)
    faint = waiting[~(review.counted | sightings.is_clue)[waiting]]
    people = sum(count for name, count in sightings.count(faint).items() if is_person(name))
    return f" Possible people below the threshold, not reviewed: {people}." if people else ""


def _is_within(time_s: float, span: Span) -> bool:
    return span[0] <= time_s < span[1]


def _counts(selection: Selection, most: np.ndarray) -> Iterator[Block]:
    review, sightings = selection.review, selection.review.sightings
    is_counted = np.isin(range(len(sightings.records)), selection.counted)
    doubts = review.doubles.among(is_counted, review.box_filter)
    confirmed = sightings.count(np.array(selection.confirmed, int))
    rows = []
    for class_id, name in enumerate(sightings.object_classes):
        if name in doubts.by_class:
            figures = doubts.by_class[name], confirmed[name], most[class_id].max()
            named = Text(name, swatch=class_rgb(class_id, sightings.classes))
            rows.append([named, *(Text(str(each)) for each in figures)])
    headings = "Class", "Distinct", "Of those, confirmed", "Most in view at once"
    yield Heading("Counts")
    yield (
        Table(headings, rows, number_columns=3)
        if rows
        else Text("There are no sightings to count.")
    )
    if review.is_provisional:
        yield Text(
            "These counts are provisional, because the examination had not finished.", "warning"
        )
    if len(doubts.pairs):
        yield Text(
            "A range in brackets allows for objects that may have been counted twice, and for two "
            f"that may have been counted as one. Pairs still to be checked: {len(doubts.pairs)}.",
            "quiet",
        )
    if len(selection.unconfirmed):
        yield Text("Counts that nobody confirmed are the model's estimate.", "quiet")
    if review.examination and (too_small := size_warning(review, review.examination.method)):
        yield Text(str(too_small), "warning")


def _gaps(selection: Selection, most: np.ndarray) -> Iterator[Block]:
    """Yields the plot of what was in view, and says which footage is missing or unexamined."""
    review, flight, span = selection.review, selection.review.flight, selection.span
    gaps = _inside(review.gaps(), span)
    unexamined = [] if review.is_first_pass else _inside(review.unexamined(), span)
    has_plot = most.any() and not flight.only_stills
    if has_plot:
        yield Heading("In view over the flight")
        plot = plot_in_view(most, review.sightings.classes, span, gaps + unexamined)
        yield Picture(plot, "Objects in view over time")
    warnings = []
    if review.examination and review.examination.method.live:
        warnings.append(
            "These are the live results. Only some frames of each second were examined."
        )
    elif review.is_first_pass:
        warnings.append(
            "These are the results of a first pass. Only one frame every few seconds was examined."
        )
    for title, spans in (("No video was recorded", gaps), ("Not examined", unexamined)):
        if spans:
            where = ", ".join(_span_text(selection, each) for each in spans)
            warnings.append(f"{title}{' (grey above)' if has_plot else ''}: {where}.")
    if cut_short := [each.name for each in flight.segments if each.cut_short]:
        warnings.append(f"The end of these files is missing: {', '.join(cut_short)}.")
    yield Heading("Gaps in the footage")
    yield from (Text(each, "warning") for each in warnings)
    if not warnings:
        yield Text("None: all of the footage was examined.")


def _span_text(selection: Selection, span: Span) -> str:
    flight = selection.review.flight
    if flight.only_stills:
        names = [each.name for each in flight.segments if _is_within(each.start_s, span)]
        return " to ".join(dict.fromkeys(names[:1] + names[-1:]))
    start, end = (clock_text(each, 1) for each in span)
    return f"a moment at {start}" if start == end else f"{start} to {end}"


def _inside(spans: Sequence[Span], window: Span) -> list[Span]:
    cut = [(max(start_s, window[0]), min(end_s, window[1])) for start_s, end_s in spans]
    return [(start_s, end_s) for start_s, end_s in cut if start_s < end_s]
