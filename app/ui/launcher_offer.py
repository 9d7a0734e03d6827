"""Offers, on the first screen, to add a launcher so that Skytally starts without a terminal."""

from PySide6.QtCore import QBuffer, QSize
from PySide6.QtWidgets import QApplication, QWidget

from app.home.launcher import add_launcher, has_launcher
from app.ui.flights.controller import FlightController
from app.ui.session import Session
from app.ui.widgets.basics import button, row

_ICON_PX = 512


class LauncherOffer(QWidget):
    def __init__(self, session: Session, controller: FlightController) -> None:
        super().__init__()
        self._session, self._controller = session, controller
        add = button("Add Skytally to this computer's apps", self._add, role="quiet")
        add.setToolTip("Then it starts from its icon, with no terminal")
        self.setLayout(row(None, add, None))
        if has_launcher():
            self.hide()

    def _add(self) -> None:
        png = QBuffer()
        QApplication.windowIcon().pixmap(QSize(_ICON_PX, _ICON_PX), 1).save(png, "PNG")
        icon = bytes(png.data().data())
        self._controller.jobs.write(lambda _: add_launcher(icon), self._added)

    def _added(self, place: str) -> None:
        self.hide()
        self._session.news.emit(f"Skytally is now in {place}.")
