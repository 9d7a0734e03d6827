"""An inspector begins a site, draws a zone on its map, adds the next flight and opens a figure."""

from PySide6.QtCore import QPoint, Qt

from app.operations import sites
from app.system.threads.progress import Progress
from app.ui.widgets.count_panel import NOT_KNOWN
from tests.support.hands import LEFT, Hands, choose_from_menu
from tests.support.visits import VISITS, YARD_M
from tests.support.window import press


def test_from_a_first_flight_to_the_stock_of_two_days(open_page, visits, until, qtbot, monkeypatch):
    hands, page = Hands(qtbot, monkeypatch), open_page(visits["first"])
    workspace, controller = page.parent(), page.flight.controller
    press(page, "All flights")
    until(lambda: controller.library.summaries)
    hands.will_type("Depot")
    choose_from_menu(workspace.library, "Site…", "new site")
    zones, stock = workspace.sites.zones, workspace.sites.stock
    until(lambda: zones.shown)

    def on_map(ground_m):
        first = VISITS["first"]
        told_m = complex(*ground_m) - complex(*first.metres(*zones.map.chart.origin))
        point = complex(zones.map.viewport.to_px(told_m + complex(*first.bias[:2])))
        return QPoint(round(point.real), round(point.imag))

    hands.will_type("Yard")
    press(zones, "New zone")
    too_short = (-80, -85)
    for corner_m in (*YARD_M[:2], too_short, YARD_M[3], YARD_M[0]):
        qtbot.mouseClick(zones.map, LEFT, pos=on_map(corner_m))
    until(lambda: zones.shown.outlines_m and not controller.jobs.pending)
    px_per_m = zones.map.viewport.px_per_m
    press(zones, "New zone")
    assert zones.map.viewport.px_per_m == px_per_m
    press(zones, "Cancel")
    qtbot.mousePress(zones.map, LEFT, pos=on_map(too_short))
    qtbot.mouseMove(zones.map, on_map(YARD_M[2]))
    qtbot.mouseRelease(zones.map, LEFT, pos=on_map(YARD_M[2]))
    until(lambda: not controller.sites.is_changing)

    page = open_page(visits["west"])
    until(lambda: page.site.text.text() == "Is this Depot?")
    press(page.site, "Add to it")
    until(lambda: page.site.text.text() == "Depot" and page.flight.review.lines_and_zones)
    press(page.site, "Open site")
    until(lambda: len(stock.plot.points.points()) == 2)
    whole, part = stock.plot.points.points()
    assert (whole.pos().y(), whole.symbol()) == (VISITS["first"].cars_in(YARD_M), "o")
    assert part.symbol() != "o" and "% of it seen" in stock.table.rows[1].title

    stock.table.setCurrentItem(stock.table.topLevelItem(len(stock.table.rows) - 1), 0)
    assert stock.heading.text() == f"2026-06-01: {whole.pos().y():.0f} in all, from first"

    stock.plot.grab()
    spot = stock.plot.mapFromScene(stock.plot.points.mapToScene(whole.pos()))
    qtbot.mouseClick(stock.plot.viewport(), LEFT, pos=spot)
    assert stock.heading.text() == f"2026-06-01: {whole.pos().y():.0f} car, from first"
    stock.grid.choose(0)
    qtbot.keyClick(stock.grid, Qt.Key.Key_Return)
    until(lambda: workspace.page and workspace.page.flight.row >= 0)
    assert workspace.page.flight.folder == visits["first"]
    flight = workspace.page.flight
    flight.review.decide(flight.row, "confirmed", "forklift")
    press(workspace.page, "Back to site")
    assert stock.isVisible()
    until(lambda: "Not counted: forklift" in [each.title for each in stock.table.rows])
    assert stock.table.topLevelItem(0).text(3) == NOT_KNOWN
    assert len(stock.plot.points.points()) == 3


def test_a_site_with_no_gps_has_its_zone_drawn_on_a_picture(workspace, visits, until):
    depot, lot = sites.create_site("Depot"), sites.create_site("Lot")
    sites.add_flights(depot.id, [visits["first"]], Progress())
    VISITS["first"].draw_on_map(depot, visits["first"], "Yard", YARD_M)
    sites.add_flights(lot.id, [visits["no gps"]], Progress())
    workspace.controller.sites.refresh()
    workspace.controller.sites.open_requested.emit(depot.id)
    page = workspace.sites
    page.tabs.setCurrentWidget(page.zones)
    assert page.zones.names.currentItem().text() == "Yard"

    page.open(lot.id)  # which has no zone for the row that was chosen
    until(page.zones.new.isEnabled)
    press(page.zones, "New zone")
    until(lambda: workspace.page)
    assert workspace.page.flight.folder == visits["no gps"] and workspace.counts.isVisible()
