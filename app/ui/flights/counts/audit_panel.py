"""Takes the operator through the audit's random sample, and ends with the accuracy it shows."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from app.flight.counts.crossings import Crossing
from app.flight.store.edits import AuditAnswer
from app.flight.traffic.audit import SAMPLED_CROSSINGS, SAMPLED_STRETCHES, Audit, Stretch
from app.operations.counting import answer_crossing, answer_stretch
from app.ui.flights.counts.breakdowns import ANSWER_WORDS, moment_text, way_text
from app.ui.flights.counts.open_study import OpenStudy
from app.ui.widgets.basics import Grow, button, column, label, menu_text, row, shortcut, tip

T = TypeVar("T")
_CROP_PX = 220
_LATE_START_S = 1.0  # a busy player skips frames, which may be most of a very short stretch
_KEYS: dict[AuditAnswer, str] = {
    "right": "C",
    "false": "X",
    "wrong class": "K",
    "wrong movement": "T",
}
_PURPOSE = "Answers only measure the count, which you can correct afterwards. Ctrl+Z undoes one."


class AuditPanel(QWidget):
    left = Signal()
    crossing_shown = Signal(object)
    stretch_shown = Signal(object)
    wrong_requested = Signal()
    misses_requested = Signal(object)

    def __init__(self, state: OpenStudy) -> None:
        super().__init__()
        self._state = state
        self.asking: Crossing | Stretch | None = None
        self._rounds = 1
        self._skips = 0  # 1 passes over the crossings that are left, and 2 over the stretches too
        self._missed = 0
        self._is_watching = False
        self.step, self.question = label(role="heading"), label(role="name", wrap=True)
        self.question.setMinimumHeight(46)
        self.advice = label(role="muted", wrap=True, selectable=True)
        self._crop = label()
        self._crop.setFixedHeight(_CROP_PX)
        self._crop.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._for_crossing = [
            _keyed(ANSWER_WORDS[answer], key, partial(state.in_turn, partial(self._answer, answer)))
            for answer, key in _KEYS.items()
        ]
        self._done = _keyed("", "N", partial(state.in_turn, self._finish_stretch))
        one_missed, again = (
            _keyed("One was missed", "M", self._miss),
            _keyed("Start again", "R", self._replay),
        )
        self._for_stretch = [one_missed, again, self._done]
        self._more = button("Check more, for a narrower interval", self._check_more)
        self._wrong = tip(button("", self.wrong_requested.emit), "The accuracy stays as measured")
        self._misses, self._misses_menu = button("", lambda: None), QMenu(self)
        self._misses_menu.aboutToShow.connect(self._list_misses)
        tip(self._misses, "Stop where each one crosses, and press A").setMenu(self._misses_menu)
        self._skip = tip(button("Skip the rest", self._skip_rest), "Fewer give a wider interval")
        back = tip(button("Back", self.left.emit, "Backspace"), "Your answers are saved")
        texts = row(back, Grow(self.step), self._skip, spacing=10), self.question, self._crop
        buttons = *self._for_crossing, *self._for_stretch, self._wrong, self._misses, self._more
        self.setLayout(column(*texts, self.advice, Grow(None), *buttons, margins=0))
        self._changing = self._crop, *buttons
        self._show_only()
        state.changed.connect(self._ask)

    def start(self) -> None:
        self.asking, self._skips, self._rounds = None, 0, 1
        self._ask()

    def hideEvent(self, event: object) -> None:
        self._is_watching = False

    def note_time(self, time_s: float, end_s: float) -> None:
        """Hears which frame is on screen, and stops the player at the end of the stretch."""
        stretch = self.asking
        if not (self.isVisible() and isinstance(stretch, Stretch)):
            return
        begun_by_s = max((stretch.from_s + stretch.to_s) / 2, stretch.from_s + _LATE_START_S)
        if stretch.from_s - 1 <= time_s < begun_by_s:
            self._is_watching = True
        if self._is_watching and end_s >= stretch.to_s - 1e-3:
            self._is_watching = self._state.current.player.playing = False
            self._done.setEnabled(True)

    def _ask(self) -> None:
        if not (self.isVisible() and (study := self._state.study)):
            return
        audit, before = study.audit, self.asking
        answered = [0 if each.is_outdated else len(each.answers) for each in audit.flights]
        self._rounds = max(self._rounds, math.ceil(min(answered) / SAMPLED_CROSSINGS))
        crossings = _mixed([e.crossings[: self._rounds * SAMPLED_CROSSINGS] for e in audit.flights])
        stretches = _mixed([e.stretches[: self._rounds * SAMPLED_STRETCHES] for e in audit.flights])
        open_crossings = [each for each, answer in crossings if answer is None]
        open_stretches = [each for each, answer in stretches if answer is None]
        if open_crossings and self._skips < 1:
            self.asking, place = open_crossings[0], len(crossings) - len(open_crossings) + 1
            self.step.setText(f"AUDIT: CROSSING {place} OF {len(crossings)}")
        elif open_stretches and self._skips < 2:
            self.asking, place = open_stretches[0], len(stretches) - len(open_stretches) + 1
            self.step.setText(f"AUDIT: STRETCH {place} OF {len(stretches)}")
        else:
            self.asking = None
            self._show_result(audit)
        self._wrong.setText(f"Correct the {len(audit.wrong)} that you called wrong")
        self._misses.setText(f"Go to the {sum(count for _, count in audit.misses)} missed, to add")
        self._show_buttons(audit)
        if self.asking and not (before and before.key == self.asking.key):
            if isinstance(self.asking, Crossing):
                self._show_crossing(self.asking)
            else:
                self._replay()

    def _show_buttons(self, audit: Audit) -> None:
        if isinstance(self.asking, Crossing):
            self._show_only(self._crop, *self._for_crossing)
        elif self.asking:
            self._show_only(*self._for_stretch)
        else:
            offers = (
                (self._wrong, bool(audit.wrong)),
                (self._misses, bool(audit.misses)),
                (self._more, not audit.is_complete),
            )
            self._show_only(*(offer for offer, applies in offers if applies))
        self._skip.setVisible(self.asking is not None)

    def _show_only(self, *wanted: QWidget) -> None:
        """Hides the others first, as all at once would push the window off a small screen."""
        for each in sorted(self._changing, key=wanted.__contains__):
            each.setVisible(each in wanted)

    def _show_crossing(self, crossing: Crossing) -> None:
        review, crop = self._state.flight_of(crossing.flight).review, QPixmap()
        if (row := review.sightings.row_of_track(crossing.track)) >= 0:
            crop.loadFromData(review.crop(row))
            crop = crop.scaledToHeight(_CROP_PX, Qt.TransformationMode.SmoothTransformation)
        self._crop.setPixmap(crop)
        way = way_text(crossing, self._state.counts_of(crossing.flight.folder))
        self.question.setText(f"Counted as: {crossing.study_class}, {way}.\nIs that correct?")
        self.advice.setText(f"It is circled in the picture, with its path.\n\n{_PURPOSE}")
        self.crossing_shown.emit(crossing)

    def _replay(self) -> None:
        if isinstance(stretch := self.asking, Stretch):
            self._missed, self._is_watching = 0, False
            self._done.setEnabled(False)
            self._show_missed()
            self.question.setText(f"Watch {stretch.line}. Does anything cross it without a circle?")
            flight = stretch.flight
            sought = [e for e in flight.sightings.object_classes if e not in flight.facts.hidden]
            self.advice.setText(
                f"From {_times(stretch)}, the count here is {len(stretch.counted)}. What was "
                "counted is circled. Press M for each that crosses without a circle, in either "
                "direction. A vehicle crosses when its middle does.\n\n"
                f"Look only for: {', '.join(sought)}.\n"
                f"The ] key plays faster.\n\n{_PURPOSE}"
            )
            self.stretch_shown.emit(stretch)

    def _miss(self) -> None:
        self._missed += 1
        self._show_missed()

    def _show_missed(self) -> None:
        self._done.setText(f"Next, with {self._missed or 'none'} missed  (N)")

    def _list_misses(self) -> None:
        self._misses_menu.clear()
        for stretch, missed in self._state.study.audit.misses if self._state.study else ():
            text = f"{menu_text(stretch.line)}, {_times(stretch)}: {missed} missed"
            if added := sum(each.change == "added" for each in stretch.counted):
                text += f", {added} added"
            self._misses_menu.addAction(text, partial(self.misses_requested.emit, stretch))

    def _show_result(self, audit: Audit) -> None:
        sentences = audit.sentences()
        self.step.setText("AUDIT: RESULT")
        self.question.setText(sentences[0])
        self.advice.setText(
            "\n\n".join([*sentences[1:], "The workbook and the report say this too."])
        )

    def _answer(self, answer: AuditAnswer) -> None:
        if isinstance(crossing := self.asking, Crossing) and self.isVisible():
            folder = crossing.flight.folder
            self._state.correct(folder, lambda review, _: answer_crossing(review, crossing, answer))

    def _finish_stretch(self) -> None:
        if isinstance(stretch := self.asking, Stretch) and self._done.isEnabled():
            folder, missed = stretch.flight.folder, self._missed
            self._state.correct(folder, lambda review, _: answer_stretch(review, stretch, missed))

    def _skip_rest(self) -> None:
        self._state.current.player.playing = False
        self._skips = 1 if isinstance(self.asking, Crossing) else 2
        self._ask()

    def _check_more(self) -> None:
        self._rounds += not self._skips
        self._skips = 0
        self._ask()


def _keyed(text: str, key: str, action: Callable[[], object]) -> QPushButton:
    """Makes a button whose key does not repeat, so that holding it answers only once."""
    widget = button(f"{text}  ({key})", action)
    shortcut(key, widget.click, widget, anywhere=True, repeats=False)
    return widget


def _times(stretch: Stretch) -> str:
    return " to ".join(moment_text(stretch.flight, e) for e in (stretch.from_s, stretch.to_s))


def _mixed(samples: Sequence[Sequence[T]]) -> list[T]:
    """Takes from each flight's sample in turn, so that stopping early leaves none out."""
    return [each for each in chain.from_iterable(zip_longest(*samples)) if each is not None]
