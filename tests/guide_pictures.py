"""Takes the manual's pictures of the real window, over simulated footage.

xvfb-run -a python -m tests.guide_pictures docs
"""

import os
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from PySide6.QtTest import QTest

from app.counting.lines_and_zones import LineOrZone
from app.flight.review.review import Review
from app.operations import sites
from app.operations.analyzing import analyze_footage
from app.operations.model_choice import ExaminationSettings
from app.system.threads.progress import Progress
from app.ui.application import make_application
from app.ui.main_window import MainWindow
from app.ui.session import Session
from tests.support.junctions import Junction
from tests.support.small_yard import small_days
from tests.support.window import press


def wait(condition=lambda: True, more_s=1.5):
    deadline_s = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline_s
        QTest.qWait(20)
        time.sleep(0.03)  # qWait holds the interpreter's lock
    if more_s:
        later_s = time.monotonic() + more_s
        wait(lambda: time.monotonic() > later_s, 0)


def examined(folder, sources, name, **facts):
    analyze_footage(sources, folder, ExaminationSettings("starter"), Progress(), *[print] * 3)
    with Review(folder) as review:
        review.flight.change(name=name, **facts)
    return folder


def opened(window, folder):
    window.flights.close_flight()
    window.open_flights([folder])
    wait(lambda: window.flights.page and window.flights.page.flight.frame)
    wait(lambda: not window.controller.jobs.pending)
    return window.flights.page


def search(window, take):
    press(window, "Try a simulated flight")
    queue = window.live.alerts.queue
    wait(lambda: len(queue.waiting) > 3, 6)
    press(window, "Confirm  (C)")
    take("screenshot")
    press(window.live, "Close")


def traffic(window, take, scratch):
    junction = Junction(batteries_s=(40,))
    folder = examined(scratch / "junction", junction.write(scratch / "card"), "High Street")
    with Review(folder) as review:
        for name, ends in junction.line_pixels().items():
            review.edit(LineOrZone(name, 0, tuple(map(tuple, ends.tolist()))))
    page = opened(window, folder)
    page.crops_requested.emit("")
    take("guides/review")
    window.flights.crops.left.emit()
    page.counts_requested.emit("")
    counts = window.flights.counts
    counts.pane.show_paths(True)
    counts.figures.tabs.setCurrentIndex(1)
    wait(lambda: counts.pane.shows_paths and counts.state.study)
    take("guides/turns")


def yard(window, take, scratch):
    folders = []
    for day, name in zip(small_days(), ("Monday", "Tuesday"), strict=True):
        day.size = 960, 540
        with Review(day.fly(scratch / name)) as review:
            stills = [each.locate(review.flight.folder) for each in review.flight.segments]
        started = datetime(2026, 6, 1 + day.number, 9, tzinfo=UTC)
        facts = {"started": started, "clock_guessed": False}
        folders.append(examined(scratch / f"{name} flight", stills, name, **facts))
    with Review(folders[0]) as review:
        last_s = review.flight.segments[-1].start_s
        bays = LineOrZone("Bays", last_s, ((40, 150), (920, 150), (920, 390), (40, 390)))
        review.edit(bays)
    site = sites.create_site("Depot")
    sites.add_flights(site.id, folders, Progress())
    window.controller.sites.refresh()
    window.controller.sites.open_requested.emit(site.id)
    page = window.flights.sites
    page.tabs.setCurrentWidget(page.compare)
    wait(lambda: page.compare.opened.comparison and not window.controller.jobs.pending)
    take("guides/compare")


def main(docs):
    def take(name):
        wait()
        window.banner.dismiss()
        assert window.grab().save(str(docs / f"{name}.jpg"), quality=80)

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SKYTALLY_HOME"] = str(Path(scratch, "home"))
        application = make_application()
        window = MainWindow(Session())
        window.resize(1366, 700)
        window.show()
        wait(lambda: window.controller.model)
        search(window, take)
        traffic(window, take, Path(scratch))
        yard(window, take, Path(scratch))
        window.quit()
        application.quit()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
