"""Decides what a report holds, and in which order."""

from collections.abc import Iterator, Sequence

from app.export.intervals import count_by_interval
from app.export.report.blocks import Block, Heading, Report, Section, Table, Text
from app.export.report.count_tables import count_section
from app.export.report.files import save_report
from app.export.report.flight_section import NO_PROOF_OF_ABSENCE, flight_section
from app.export.report.selection import Selection
from app.export.report.sighting_cards import unconfirmed_sections
from app.export.request import Request
from app.flight.review.review import Review
from app.system.threads.progress import OnProgress, part_of

MOST_CROPS, MOST_BOOKMARK_PICTURES = 600, 60
_FLIGHTS_SHARE = 0.9  # of the work; the rest is counting at lines and zones


def write_report(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    report = _describe(reviews, request, part_of(progress, 0, 0.8))
    save_report(report, request.out, part_of(progress, 0.8, 1))


def _describe(reviews: Sequence[Review], request: Request, progress: OnProgress) -> Report:
    limits = MOST_CROPS // len(reviews), MOST_BOOKMARK_PICTURES // len(reviews)
    names, selections, sections = [review.flight.facts.name for review in reviews], [], []
    share = _FLIGHTS_SHARE / len(reviews)
    for index, review in enumerate(reviews):
        own = part_of(progress, index * share, (index + 1) * share)
        choosing = 0.7 if request.blur_people else 0  # the share of that work
        selections.append(Selection(review, request, *limits, part_of(own, 0, choosing)))
        sections.append(flight_section(selections[-1], part_of(own, choosing, 1)))
    if len(reviews) > 1:
        sections.insert(0, Section(f"{len(reviews)} flights", list(_overview(selections))))
    if counts := count_by_interval(reviews, request, part_of(progress, _FLIGHTS_SHARE, 1)):
        sections.append(count_section(counts, names, request.interval_min))
    for each in selections:
        sections += unconfirmed_sections(each, names_flight=len(reviews) > 1)
    return Report(f"{', '.join(names)}: Skytally report", sections)


def _overview(selections: Sequence[Selection]) -> Iterator[Block]:
    """Says on the first page what each flight found, since its own pages may come much later."""
    yield Heading("Confirmed finds")
    rows = []
    for each in selections:
        facts = each.review.flight.facts
        cells = facts.name, f"{facts.started:%Y-%m-%d %H:%M}", each.confirmed_text or "None so far"
        rows.append([Text(cell) for cell in cells])
    yield Table(("Flight", "Began", "Confirmed"), rows)
    yield Text("Each flight numbers its own finds, and an object that two saw is in both.", "quiet")
    yield Text(NO_PROOF_OF_ABSENCE, "warning")
