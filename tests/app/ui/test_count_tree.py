"""The table of what each line and zone has counted."""

from app.counting.sparseness import TOO_SPARSE
from app.flight.counts import coverage
from app.flight.review.review import Review
from app.ui.widgets.count_panel import NOT_KNOWN
from tests.support.flights import WEST
from tests.support.window import drop


def test_a_line_has_no_number_where_the_footage_is_too_sparse(window, until, flight, monkeypatch):
    monkeypatch.setattr(coverage, "is_too_sparse", lambda tallies: True)
    with Review(flight) as review:
        review.edit(WEST)
    drop(window, flight)
    until(lambda: window.flights.page)
    panel = window.flights.page.lines_and_zones
    panel.parent().parent().setCurrentWidget(panel)
    until(lambda: (top := panel.tree.topLevelItem(0)) and top.text(1) != "…")
    top = panel.tree.topLevelItem(0)
    assert top.child(0).text(0) == TOO_SPARSE.capitalize()
    assert [item.text(1) for item in (top, top.child(1), top.child(2))] == [NOT_KNOWN] * 3
