from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QObject

from app.operations.tak_markers import TakMarkers
from app.ui.flights.controller import FlightController
from app.ui.flights.workspace import FlightsWorkspace
from app.ui.main_window import MainWindow
from app.ui.session import Session


@pytest.fixture
def session(qapp):
    return Session()


@pytest.fixture
def window(qtbot, session):
    window = MainWindow(session)
    qtbot.addWidget(window, before_close_func=MainWindow.quit)
    window.show()
    window.resize(1366, 700)
    return window


@pytest.fixture
def until(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=180_000)


@pytest.fixture
def status():
    return SimpleNamespace(for_recordings=None)


@pytest.fixture
def workspace(qtbot, status):
    """With no window or session around it, so that no model is loaded."""
    run = SimpleNamespace(status=lambda: status)
    session = QObject()
    session.reporting, session.run, session.device = nullcontext, run, "cpu"
    session.notice = session.news = SimpleNamespace(emit=print)
    session.markers = TakMarkers(print, print)
    controller = FlightController(session)
    workspace = FlightsWorkspace(controller)
    qtbot.addWidget(
        workspace, before_close_func=lambda _: (workspace.close_flight(), controller.jobs.close())
    )
    workspace.resize(1366, 660)
    workspace.show()
    workspace.controller = controller
    return workspace


@pytest.fixture
def open_page(workspace, until):
    def opened(folder):
        workspace.controller.library.add([folder])
        until(lambda: workspace.page and workspace.page.flight.frame)
        until(lambda: not workspace.page.flight.review.positions.outdated)
        until(lambda: not workspace.page.flight.is_reloading and workspace.page.map.is_painted)
        return workspace.page

    return opened
