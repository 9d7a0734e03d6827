"""Offers what can be done to one flight of the library without opening it."""

from functools import partial

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMenu, QWidget

from app.export.formats import ExportFormat
from app.export.request import Request
from app.flight.library import Summary, is_own
from app.ui.flights.controller import FlightController
from app.ui.sites.site_menu import fill_site_menu
from app.ui.widgets.basics import ask_text, confirm

_LONGEST_NAME = 200


def flight_menu(page: QWidget, controller: FlightController, flight: Summary) -> QMenu:
    menu = QMenu(page)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.addAction("Open\tEnter", partial(controller.library.open_requested.emit, flight.folder))
    if flight.facts:
        menu.addAction("Rename…\tF2", partial(ask_to_rename, page, controller, flight))
        fill_site_menu(menu.addMenu("Site"), page, controller, flight.folder, flight.facts.id)
        things = "photographs" if flight.stills else "video"
        keep = partial(controller.library.copy_footage, flight.folder, flight.name)
        menu.addAction(f"Keep a copy of the {things}", keep)
        pack, packing = partial(_pack, page, controller, flight), menu.addMenu("Pack as a ZIP file")
        packing.addAction(f"With the {things}…", partial(pack, with_footage=True))
        packing.addAction(f"Without the {things}…", partial(pack, with_footage=False))
    address = QUrl.fromLocalFile(str(flight.folder))
    menu.addAction("Show its folder", partial(QDesktopServices.openUrl, address))
    menu.addSeparator()
    menu.addAction("Remove…\tDel", partial(ask_to_remove, page, controller, flight))
    return menu


def ask_to_rename(page: QWidget, controller: FlightController, flight: Summary) -> None:
    if name := ask_text(page, "Name of the flight:", flight.name):
        controller.library.rename(flight.folder, name[:_LONGEST_NAME])


def ask_to_remove(page: QWidget, controller: FlightController, flight: Summary) -> None:
    question = f"Take {flight.name} off this list? Its folder stays."
    if is_own(flight.folder):
        question = (
            f"Move {flight.name} to the bin, with its verdicts, lines, corrected boxes and any "
            "footage that was recorded live, kept as a copy or unpacked from its ZIP file? Files "
            "that you imported from a card or folder stay where they are."
        )
    if confirm(page, question, "Remove"):
        controller.library.remove(flight.folder)


def _pack(
    page: QWidget, controller: FlightController, flight: Summary, *, with_footage: bool
) -> None:
    kind, exports = ExportFormat.ARCHIVE, controller.exports
    if out := exports.save_location.ask(page, flight.name, kind.file_word.title(), kind.suffixes):
        exports.export_flight(Request(kind, (flight.folder,), out, with_footage=with_footage))
