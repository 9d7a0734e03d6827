import threading
from pathlib import Path

from PySide6.QtWidgets import QPushButton

from app.operations.jobs import Job
from app.ui.flights.job_strip import JobStrip


def test_the_saved_line_gives_up_buttons_while_several_jobs_show(workspace, qtbot, until):
    controller, ended = workspace.controller, threading.Event()
    qtbot.addWidget(strip := JobStrip(controller))
    strip.show()

    def buttons():
        return [each.text() for each in strip.findChildren(QPushButton) if each.isVisible()]

    for queue in (controller.jobs.examining, controller.jobs.maps):
        queue.add(Job(lambda progress: ended.wait(), lambda result: None))
    try:
        until(lambda: buttons().count("Cancel") == 2)
        controller.exports.saved.emit(Path("report.pdf"))
        assert sorted(buttons()) == ["Cancel", "Cancel", "Open it"]
    finally:
        ended.set()
    until(lambda: "Cancel" not in buttons())
    controller.exports.saved.emit(Path("report.pdf"))
    assert "Show the folder" in buttons()
