"""Provides the buttons that start an examination of the open flight."""

from collections.abc import Callable

from app.flight.store.method import Method
from app.flight.store.spans import Span
from app.operations.looking_harder import can_look_harder, plan_harder_look
from app.operations.model_choice import NextExamination, next_examination
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import button, menu_text, tip

_OFFERS = {
    NextExamination.FIRST: "Examine",
    NextExamination.SKIPPED_FRAMES: "Examine skipped frames",
    NextExamination.OTHER_MODEL: "Examine with {model}",
    NextExamination.CONTINUE: "Continue examining",
    NextExamination.AGAIN: "Examine again",
}


class ExamineButtons:
    """Examine and Look harder, each of which shows only while it has something to do."""

    def __init__(self, flight: OpenFlight, marked: Callable[[], Span | None]) -> None:
        """`marked` returns the range to look harder at, or None for the whole flight."""
        self._flight, self._marked = flight, marked
        self.examine = button("Examine", self._examine, role="primary")
        self.harder = button("Look harder", self._look_harder, "H")
        tip(self.examine, "Finds the objects in it. Your verdicts, lines and boxes are kept")
        what = "every frame of the range, or of the flight"
        if flight.review.flight.only_stills:
            what = "every photograph closely, even where others have covered its ground"
        tip(self.harder, f"Examines {what}. It is slow")

    def refresh(self) -> None:
        flight, model = self._flight, self._flight.controller.model
        is_free = not (flight.missing or flight.controller.is_examining(flight.folder))
        offer = next_examination(flight.review, self._method) if is_free else None
        text = _OFFERS[offer].format(model=model.path.stem[:24] if model else "") if offer else ""
        self.examine.setText(menu_text(text))
        self.examine.setVisible(bool(offer))
        self.harder.setVisible(is_free and can_look_harder(flight.review, self._method))

    @property
    def _method(self) -> Method | None:
        model = self._flight.controller.model
        return model.method if model else None

    def _examine(self) -> None:
        flight = self._flight
        again = next_examination(flight.review, self._method) is NextExamination.AGAIN
        flight.controller.examine(flight.folder, again=again)
        flight.changed.emit()

    def _look_harder(self) -> None:
        flight = self._flight
        with flight.controller.reporting():
            planner = plan_harder_look(flight.review, self._marked())
            flight.controller.examine(flight.folder, planner=planner)
            flight.changed.emit()
