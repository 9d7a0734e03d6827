"""Describes a report's map, and how well the ground was seen."""

from collections.abc import Iterator

from app.export.report.blocks import Block, Heading, Picture, Table, Text
from app.export.report.selection import Selection
from app.export.report_map import report_map
from app.flight.maps.search_text import find_place, find_title
from app.flight.review.remarks import method_text, position_remarks
from app.system.threads.progress import OnProgress


def map_blocks(selection: Selection, progress: OnProgress) -> Iterator[Block]:
    review, blur_people = selection.review, selection.request.blur_people
    chart = report_map(review, selection.shown, selection.span, progress, blur_people=blur_people)
    if not chart:
        yield Text("There is no map, because this footage has no GPS positions.", "quiet")
        return
    yield Heading("Map")
    yield Picture(chart.jpeg, "Map of the flight")
    yield Text(f"{chart.caption} {method_text(review.flight.facts.setup)}", "quiet")
    yield from (Text(each, "warning") for each in position_remarks(review, selection.counted))
    if chart.figures:
        yield Heading(f"Coverage of {chart.search_name or 'this flight'}")
        yield Table((), [[Text(name, "quiet"), Text(value)] for name, value in chart.figures])
    yield from map(Text, chart.sentences)
    if chart.other_finds:
        yield Heading(f"Confirmed finds of the other flights of {chart.search_name}")
        form = selection.request.form
        rows = [[Text(find_title(e)), Text(find_place(e, form))] for e in chart.other_finds]
        yield Table(("Find", "Position"), rows)
