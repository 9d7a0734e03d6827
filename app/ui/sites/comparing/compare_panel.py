"""Lets the operator choose two flights of a site, and shows what changed between them."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from app.export.comparison_report import write_comparison
from app.flight.sites.site_store import Site
from app.system.threads.progress import Progress
from app.ui.flights.controller import FlightController
from app.ui.sites.comparing.open_comparison import OpenComparison
from app.ui.sites.comparing.spot_browser import SpotBrowser
from app.ui.widgets.basics import Grow, button, column, label, row, tip
from app.ui.widgets.empty_state import EmptyState

_SUFFIXES = ".pdf", ".xlsx", ".html"


class ComparePanel(QWidget):
    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        self._controller, self._site_name = controller, ""
        self._picked: list[str] = []
        self.opened = OpenComparison(controller, self)
        self.before, self.after = QComboBox(), QComboBox()
        self.browser, self._centre = SpotBrowser(self.opened), QStackedWidget()
        self._needs_two = EmptyState("Two flights are needed", "Tick two, and choose them above.")
        self._waiting = EmptyState("Comparing…", "Both flights' pictures are looked at again.")
        self._stopped = EmptyState("They were not compared", "Choose a flight above to try again.")
        self.warnings = label(role="warning", wrap=True)
        self.doubtful = tip(button("", self.browser.open_doubtful, "D"), "Worth your look")
        self._export = tip(button("Export…", self._ask_to_export, "Ctrl+E"), "As PDF or workbook")
        self._lay_out()
        self.opened.changed.connect(self._refresh)
        self.opened.replaced.connect(self._refresh)
        self.browser.view_requested.connect(controller.library.spot_requested)
        self._refresh()

    def show_site(self, site: Site) -> None:
        """Keeps the flights that the operator chose, and otherwise takes the site's last two."""
        self._site_name, folders = site.name, [each.folder for each in site.flights]
        chosen = [self.before.currentData(), self.after.currentData()]
        if chosen != self._picked or not set(chosen) <= set(folders) or chosen[0] == chosen[1]:
            chosen = (folders[:1] + folders)[-2:] or ["", ""]
        for box, folder in zip((self.before, self.after), chosen, strict=True):
            box.clear()
            for each in site.flights:
                box.addItem(f"{each.started:%Y-%m-%d %H:%M}  {each.name}", each.folder)
            box.setCurrentIndex(box.findData(folder))
        self._compare_chosen()

    def _lay_out(self) -> None:
        for box, name in ((self.before, "Before"), (self.after, "After")):
            box.setAccessibleName(name)
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.activated.connect(self._pick)
        for each in (self._needs_two, self._waiting, self._stopped, self.browser):
            self._centre.addWidget(each)
        self.doubtful.setMinimumWidth(150)
        choices = label("Before"), Grow(self.before), 6, label("After"), Grow(self.after)
        top = row(*choices, 12, self.doubtful, self._export)
        self.setLayout(column(top, self.warnings, Grow(self._centre), margins=(0, 8, 0, 0)))

    def _pick(self) -> None:
        self._picked = [self.before.currentData(), self.after.currentData()]
        self._compare_chosen()

    def _compare_chosen(self) -> None:
        before, after = self.before.currentData(), self.after.currentData()
        self.opened.open((Path(before), Path(after)) if before != after else None)

    def _refresh(self) -> None:
        opened, comparison = self.opened, self.opened.comparison
        shown: QWidget = self._waiting if opened.is_comparing else self._stopped
        if not opened.folders:
            shown = self._needs_two
        self._centre.setCurrentWidget(self.browser if comparison else shown)
        doubtful = sum(spot.doubtful for spot in comparison.spots) if comparison else 0
        self.doubtful.setText(f"{doubtful:,} doubtful  (D)")
        for each in (self.doubtful, self._export):
            each.setEnabled(bool(comparison))
        warnings = list(comparison.warnings) if comparison else []
        if comparison and opened.job and opened.job.answered and not opened.job.succeeded:
            warnings.append("These counts may be out of date. Choose a flight above to try again.")
        self.warnings.setText(" ".join(warnings))
        self.warnings.setVisible(bool(warnings))

    def _ask_to_export(self) -> None:
        if not (comparison := self.opened.comparison):
            return
        exports, site_name = self._controller.exports, self._site_name
        if out := exports.save_location.ask(self, f"{site_name} changes", "Report", _SUFFIXES):

            def write(progress: Progress) -> Path:
                write_comparison(comparison, out, progress.begin(f"Writing {out.name}"), site_name)
                return out

            self._controller.jobs.write(write, exports.saved.emit)
