"""Starts Qt and shows the window."""

import os
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from app.flight.archives.unpacking import is_archive
from app.home.failures import catching_unexpected, report_unexpected
from app.home.layout import change_layout, read_layout
from app.home.paths import RESOURCES
from app.system.child_process import start_again
from app.system.memory import release_large_blocks
from app.ui.display_menu import fits_screen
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
_SCALE_VARIABLE = "QT_SCALE_FACTOR"


def make_application() -> QApplication:
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    # Importing OpenCV points these at its own Qt 5, whose plug-ins ours cannot load.
    for name in ("QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR"):
        if "cv2" in os.environ.get(name, ""):
            del os.environ[name]
    layout, is_scaled_already = read_layout(), _SCALE_VARIABLE in os.environ
    os.environ.setdefault(_SCALE_VARIABLE, str(layout.text_percent / 100))
    application = QApplication(["Skytally"])
    if not is_scaled_already:  # or the programs that this one starts would have it
        del os.environ[_SCALE_VARIABLE]
    application.setDesktopFileName("skytally")  # by which Wayland finds the launcher's icon
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    apply_theme(application, layout.theme)
    return application


def run_window(
    source: str | None, demo: bool, model: str | None, device: str, threshold: float | None
) -> int:
    release_large_blocks()
    application, errors = make_application(), ErrorDialog()
    if _gives_up_large_text(application):
        start_again(*sys.argv[1:])
        return 0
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
        if window.restarts:
            start_again("--device", device, *(("--model", model) if model else ()))
        return status


def _gives_up_large_text(application: QApplication) -> bool:
    """Goes back to the usual size if the window no longer fits, as when a monitor is unplugged.
    The Display button might be off the screen."""
    if read_layout().text_percent == 100 or any(map(fits_screen, application.screens())):
        return False
    change_layout(text_percent=100, window=b"")
    return read_layout().text_percent == 100  # the data folder may be read-only


def _open_window(session: Session, source: str | None, demo: bool) -> MainWindow:
    window = MainWindow(session)
    restore_geometry(window)
    window.show()
    if demo:
        session.open_simulation()
    elif source and not scheme_of(source) and (Path(source).is_dir() or is_archive(Path(source))):
        window.open_flights([Path(source)])
    elif source:
        session.open(source)
    return window
