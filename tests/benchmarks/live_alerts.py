"""Plays a clip in the window's Live workspace, with default settings, and prints each alert.

    python -m tests.benchmarks.live_alerts CLIP [SCREENSHOT.png]

The screenshot is taken at the first alert. It needs a screen, or Xvfb.
"""

import os
import sys
import tempfile

from PySide6.QtCore import QTimer

from app.live.feeds.feed import FeedState
from app.ui.application import make_application
from app.ui.main_window import MainWindow
from app.ui.session import Session


def main(clip, screenshot=None):
    application, session = make_application(), Session()
    window, alerts = MainWindow(session), []
    window.resize(1366, 768)
    window.show()

    def note(alert):
        _, top, _, bottom = alert.anchor.xyxy
        what = f"{alert.anchor.class_name} {alert.score:.2f}, {bottom - top:.0f} pixels tall"
        print(f"{alert.anchor.time_s:5.1f} s  {what}")
        if screenshot and not alerts:
            QTimer.singleShot(700, lambda: window.grab().save(screenshot))
        alerts.append(alert)

    def stop_at_the_end():
        if session.run.channels and session.run.channels[0].state is FeedState.ENDED:
            application.exit()

    session.alerted.connect(note)
    session.open(clip)
    timer = QTimer(interval=1000, timeout=stop_at_the_end)
    timer.start()
    application.exec()
    print(f"{len(alerts)} alerts with {session.run.status().model.path.stem}")
    session.run.close(10)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["SKYTALLY_HOME"] = home
        main(*sys.argv[1:])
