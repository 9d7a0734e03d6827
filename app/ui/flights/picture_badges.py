"""Says on the review page's picture what the operator should know before trusting its boxes."""

from collections.abc import Callable

from PySide6.QtCore import QObject

from app.flight.review.review import Overlay
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.picture_state import InfoBadge
from app.ui.widgets.video_view import VideoView


class PictureBadges(QObject):
    def __init__(
        self, flight: OpenFlight, view: VideoView, is_sweeping: Callable[[], bool]
    ) -> None:
        super().__init__(view)
        self._flight, self._view, self._is_sweeping = flight, view, is_sweeping
        self._warnings: tuple[str, ...] = ()
        self._too_small = ""  # the classes that have too few pixels at this height
        view.view_changed.connect(self._show)
        flight.slow_updates.add(self, self._check_sizes, flight.changed, flight.shot_changed)

    def describe(self, overlay: Overlay | None, *notes: str) -> None:
        """Shows the badges for the picture on screen, whose boxes are that overlay's."""
        review, shot = self._flight.review, self._flight.shot
        warnings: tuple[str, ...] = ("NOT EXAMINED",) if shot and not overlay else ()
        if review.examination and review.examination.method.live and overlay:
            warnings = ("LIVE RESULTS: ONLY SOME FRAMES EXAMINED",)
        if shot and review.is_first_pass:
            warnings = ("FIRST PASS: A FRAME EVERY FEW SECONDS, SO COUNTS WILL CHANGE",)
        if overlay and review.lines_and_zones and not overlay.lines_and_zones:
            warnings += ("LINES AND ZONES ARE NOT IN VIEW",)
        self._warnings = warnings + notes
        self._show()

    def _check_sizes(self) -> None:
        small = self._flight.too_small()
        self._too_small = ", ".join(small.lengths_px) if small else ""
        self._show()

    def _show(self) -> None:
        badges = self._warnings
        if self._flight.shot and self._too_small:
            badges += (f"TOO FEW PIXELS FOR: {self._too_small.upper()[:40]}",)
        if self._view.viewport.zoom > 1:
            badges += (InfoBadge("Zoomed in. Press 0 to see it all"),)
        # In a sweep they would hide some of the ground.
        self._view.show_state(() if self._is_sweeping() else badges, *self._flight.absence)
