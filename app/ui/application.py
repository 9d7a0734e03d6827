"""Starts Qt and shows the window."""

import os
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from app.home.failures import catching_unexpected, report_unexpected
from app.system.memory import release_large_blocks
from app.ui.error_dialog import ErrorDialog
from app.ui.main_window import MainWindow
from app.ui.session import Session
from app.ui.theme import apply_theme
from app.ui.window_geometry import keep_geometry, restore_geometry
from app.video.addresses import scheme_of

# The window's thread gives up the GIL in many calls to Qt, NumPy and SQLite, and each time waits
# this long to get it back from a busy job. With Python's 5 ms, that adds up to a visible stall.
# On Windows, Python rounds the wait down to whole milliseconds.
_SWITCH_INTERVAL_S = 0.001 if sys.platform == "win32" else 0.0002


def make_application() -> QApplication:
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    # Importing OpenCV points these at its own Qt 5, whose plug-ins ours cannot load.
    for name in ("QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR"):
        if "cv2" in os.environ.get(name, ""):
            del os.environ[name]
    application = QApplication(["Skytally"])
    application.setDesktopFileName("skytally")  # by which Wayland finds the launcher's icon
    apply_theme(application)
    return application


def run_window(
    source: str | None, demo: bool, model: str | None, device: str, threshold: float | None
) -> int:
    release_large_blocks()
    application, errors = make_application(), ErrorDialog()
    with catching_unexpected(errors.reported.emit):
        try:
            window = _open_window(Session(model, device, threshold), source, demo)
        except Exception as error:  # started from its icon, it has no terminal to say so in
            report_unexpected(error)
            application.exec()
            return 1
        errors.setParent(window, errors.windowFlags())
        for interruption in (signal.SIGINT, signal.SIGTERM):
            signal.signal(interruption, lambda *_: QTimer.singleShot(0, window.quit))
        status = application.exec()
        keep_geometry(window)
        return status


def _open_window(session: Session, source: str | None, demo: bool) -> MainWindow:
    window = MainWindow(session)
    restore_geometry(window)
    window.show()
    if demo:
        session.open_simulation()
    elif source and not scheme_of(source) and Path(source).is_dir():
        window.open_flights([Path(source)])
    elif source:
        session.open(source)
    return window
