from PySide6.QtCore import Qt

from app.flight.comparing.comparison import Comparison, Spot, SpotView
from app.flight.sites.site_store import Site, SiteFlight
from app.flight.store.edits import Anchor
from app.flight.store.flight import Flight
from app.operations.comparing import compare_flights
from app.system.threads.progress import Progress
from app.ui.sites.comparing.compare_panel import ComparePanel


def site_of(folders):
    flights = []
    for folder in folders:
        with Flight(folder) as flight:
            facts = flight.facts
        flights.append(
            SiteFlight(id=facts.id, name=facts.name, started=facts.started, folder=str(folder))
        )
    return Site(name="Yard", flights=tuple(flights))


def test_a_count_opens_to_its_spots_and_a_key_corrects_one(workspace, yard_flights, qtbot, until):
    controller = workspace.controller
    panel = ComparePanel(controller)
    workspace.setCurrentIndex(workspace.addWidget(panel))
    workspace.activateWindow()
    panel.show_site(site_of(yard_flights))
    until(lambda: panel.opened.comparison and workspace.isActiveWindow())
    browser = panel.browser

    def totals():
        return [figure.text for figure in browser.table.rows[0].figures]

    def stored():
        until(lambda: not (controller.jobs.pending or panel.opened.is_comparing))
        return compare_flights(*yard_flights, Progress()).counts("arrived")

    assert totals() == ["2", "2", "2", "2", "1"]
    browser.table.opened.emit(browser.table.rows[0].figures[2].opens)
    listed = list(browser.indexes)
    assert browser.chosen.outcome == "replaced" and len(listed) == 2

    qtbot.keyClick(browser.grid, Qt.Key.Key_S)
    assert totals() == ["3", "1", "1", "2", "1"] and stored() == {"object": 1}
    assert browser.indexes == listed and browser.chosen.outcome == "arrived"

    qtbot.keyClick(browser.grid, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    until(lambda: totals() == ["2", "2", "2", "2", "1"])
    assert stored() == {"object": 2} and browser.chosen.outcome == "replaced"

    qtbot.keyClick(browser.grid, Qt.Key.Key_B)
    until(lambda: workspace.page)
    assert workspace.page.flight.folder == yard_flights[0]


def test_each_total_has_its_doubtful_part_under_it(workspace):
    view = SpotView(Anchor(0, (0, 0, 9, 9), "car"), b"", 1)
    spots = tuple(Spot("stayed", view, view, "", doubtful) for doubtful in (False, True, False))
    panel = ComparePanel(workspace.controller)
    workspace.addWidget(panel)
    panel.opened.comparison = Comparison(None, None, spots)
    panel.opened.replaced.emit()

    total, doubtful = (row.figures[0] for row in panel.browser.table.rows)
    assert (total.text, doubtful.text) == ("3", "1")
    panel.browser.table.opened.emit(doubtful.opens)
    assert panel.browser.indexes == [1]
