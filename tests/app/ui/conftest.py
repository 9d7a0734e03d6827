import pytest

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
