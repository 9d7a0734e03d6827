"""Shows the sightings that look like a false one, and dismisses those that are not kept."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from app.flight.review.review import Review, SightingRef
from app.operations.reviewing import Lookalikes, find_lookalikes
from app.tracking.box_filter import BoxFilter
from app.ui.flights.judging.captions import short_lines
from app.ui.flights.judging.crop_grid import CROP_SIZES
from app.ui.flights.judging.job_dialog import JobDialog
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import button, shortcut
from app.ui.widgets.picture_grid import GridItem, PictureGrid

_MOST_EXAMPLES = 60


def offer_lookalikes(
    parent: QWidget,
    flight: OpenFlight,
    rows: Sequence[int],
    box_filter: BoxFilter,
    then: Callable[[], object] = lambda: None,
) -> None:
    """Opens the dialog for those examples, or says why not. `then` runs after any dismissal."""
    review = flight.review
    if review.sightings.having("confirmed")[list(rows)].any():
        flight.controller.notice.emit("You confirmed that one. Choose one that is not real.")
    elif len(rows) > _MOST_EXAMPLES:
        flight.controller.notice.emit(f"Choose at most {_MOST_EXAMPLES} to compare with.")
    else:
        examples = list(filter(None, map(review.ref, rows)))
        dialog = LookalikeDialog(parent, flight, examples, box_filter)
        dialog.accepted.connect(lambda: flight.change(dialog.dismissal(), lambda _: then()))
        dialog.open()


class LookalikeDialog(JobDialog):
    def __init__(
        self,
        parent: QWidget,
        flight: OpenFlight,
        examples: list[SightingRef],
        box_filter: BoxFilter,
    ) -> None:
        super().__init__(parent, flight, "Dismiss all like this")
        self.listed, self.kept = list[SightingRef](), set[SightingRef]()
        self._examples = examples
        self.grid = PictureGrid(self._grid_item, CROP_SIZES[1], lines=1)
        self.go_ahead = button("Dismiss", self.accept, role="primary")
        self.go_ahead.setDefault(True)
        self.go_ahead.setEnabled(False)
        self.lay_out(self.grid, button("Cancel", self.reject), self.go_ahead)
        self.grid.pressed.connect(self._toggle_kept)
        shortcut("Space", self._toggle_kept, self.grid)
        self.run(partial(find_lookalikes, flight.folder, examples, box_filter), self._list)

    def dismissal(self) -> Callable[[Review], None]:
        """Returns the edit, which can run after the dialog has gone."""
        refs = [ref for ref in self.listed if ref not in self.kept]

        def dismiss(review: Review) -> None:
            has_no_verdict = review.sightings.having("unreviewed")
            rows = dict.fromkeys(map(review.row_of, refs))
            review.decide_all(
                [row for row in rows if row >= 0 and has_no_verdict[row]], "dismissed"
            )

        return dismiss

    def _list(self, lookalikes: Lookalikes) -> None:
        found = lookalikes.found
        # The least alike are the likeliest to be real, so they must not be out of sight.
        self.listed = [*self._examples, *reversed(found)]
        self.grid.set_count(len(self.listed))
        self.grid.choose(0)
        self.grid.setFocus()
        text = "No other sighting that is waiting for a verdict looks like it."
        if found:
            text = (
                f"{len(found):,} more like it, with the least alike first. A person can "
                "look like a rock: click any that may be real, or press Space, to keep it."
            )
        if lookalikes.uncompared:
            text += f" {lookalikes.uncompared:,} faint ones could not be compared, and stay."
        self.message.setText(text)
        self._show_count()

    def _toggle_kept(self) -> None:
        if self.grid.current >= 0:
            self.kept ^= {self.listed[self.grid.current]}
            self._show_count()

    def _show_count(self) -> None:
        count = len(set(self.listed) - self.kept)
        self.go_ahead.setText(f"Dismiss {count:,}  (Enter)")
        self.go_ahead.setEnabled(count > 0)
        self.grid.viewport().update()

    def _grid_item(self, position: int) -> GridItem:
        review = self.flight.review
        if (row := review.row_of(self.listed[position])) < 0:
            return GridItem(b"", ("Gone",), dimmed=True)
        badge = ("Your choice", "accent") if position < len(self._examples) else ("", "")
        if self.listed[position] in self.kept:
            badge = "Keep", "good"
        return GridItem(review.crop(row), short_lines(review, row), *badge)
