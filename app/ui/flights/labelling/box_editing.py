"""Holds the box editor's state: this frame's boxes, the chosen one, and the class to draw."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from app.flight.labelling.corrections import Corrections, EditorBox
from app.flight.labelling.pointing import box_under
from app.flight.labelling.suggestions import Suggestion
from app.flight.store.edits import Anchor
from app.flight.store.labels import Label, as_box
from app.operations.jobs import Job
from app.operations.labelling import choose_frames, propagate_labels
from app.ui.flights.open_flight import OpenFlight
from detector.labels.class_rules import spelt_as_in

_PROPAGATE_AFTER_MS = 700  # once the box has stopped moving


class BoxEditing(QObject):
    frame_changed = Signal()
    changed = Signal()
    """This is emitted when anything changes other than the frame on screen."""

    def __init__(self, flight: OpenFlight, parent: QObject) -> None:
        super().__init__(parent)
        self.flight = flight
        self.corrections = Corrections(flight.review)
        self.shown: list[EditorBox] = []
        self.suggestions: list[Suggestion] | None = None
        self._added: list[str] = []
        self._chosen: Label | None = None
        self._clicked: Label | None = None  # the last box that a click made
        self.class_name = next(iter(self.classes), "")
        self._propagating: Job | None = None
        self._propagate_soon = QTimer(self, singleShot=True, interval=_PROPAGATE_AFTER_MS)
        self._propagate_soon.timeout.connect(self._propagate)
        self._propagate_soon.start()
        self._suggesting = flight.controller.jobs.read(
            partial(choose_frames, flight.folder), self._suggest
        )
        flight.controller.jobs.shown_in_place.add(self._suggesting)
        flight.shot_changed.connect(self._load_frame)
        flight.changed.connect(self._reload)
        self._load_frame()

    def close(self) -> None:
        self.flight.shot_changed.disconnect(self._load_frame)
        self.flight.changed.disconnect(self._reload)
        self._propagate_soon.stop()
        for job in filter(None, (self._propagating, self._suggesting)):
            job.cancel()
        self.flight.take_drawn_boxes()

    @property
    def classes(self) -> tuple[str, ...]:
        model = self.flight.controller.model
        names = [*self.corrections.classes, *(model.card.classes if model else ()), *self._added]
        return tuple(dict.fromkeys(names))

    @property
    def chosen(self) -> int:
        return next((i for i, each in enumerate(self.shown) if each.label == self._chosen), -1)

    @property
    def example(self) -> Anchor | None:
        """The chosen box, with its time and class."""
        if self._chosen and self.chosen >= 0 and (shot := self.flight.shot):
            return Anchor(shot.time_s, self._chosen.xyxy, self._chosen.class_name)
        return None

    @property
    def is_complete(self) -> bool:
        return bool(self.corrections.frame(self.flight.time_s).complete_for)

    @property
    def stops(self) -> list[Suggestion]:
        """Returns the frames to check: those suggested, and those the operator has worked on."""
        suggested = self.suggestions or ()
        stops = {self.corrections.frame(each.time_s).time_s: each for each in suggested}
        own = {time_s: Suggestion(time_s, "corrected by you") for time_s in self.corrections.frames}
        return sorted((own | stops).values())

    @property
    def activity(self) -> str:
        """Returns the progress of any label propagation or frame suggestion that is under way."""
        pending = self.flight.controller.jobs.pending
        jobs = (job for job in (self._propagating, self._suggesting) if job and job in pending)
        return next((str(job.progress) for job in jobs if job.progress.share), "")

    def pause(self) -> None:
        self.flight.player.playing = False

    def go_to(self, time_s: float) -> None:
        self.pause()
        self.flight.seek(time_s)

    def next_stop(self, step: int) -> None:
        ahead = [s.time_s for s in self.stops if (s.time_s - self.flight.time_s) * step > 1e-3]
        if ahead:
            self.go_to(ahead[0] if step > 0 else ahead[-1])

    def choose(self, index: int) -> None:
        self._chosen = self.shown[index].label if index >= 0 else None
        self.frame_changed.emit()

    def choose_next(self, step: int) -> None:
        """Chooses the next or previous box, in order from left to right."""
        if order := sorted(range(len(self.shown)), key=lambda i: self.shown[i].label.xyxy):
            position = order.index(self.chosen) + step if self.chosen >= 0 else min(step, 0)
            self.choose(order[position % len(order)])

    def draw(self, xyxy: np.ndarray) -> None:
        if self.class_name:
            self._put(Label(as_box(xyxy), self.class_name), None)
        else:
            self.flight.controller.notice.emit("Add a class first, to say what the box holds.")

    def click(self, point: np.ndarray) -> None:
        """Boxes the object there. If a box was chosen or drawn by hand, it only lets go of that."""
        shot = self.flight.shot
        if not shot or shot.from_proxy or (self.chosen >= 0 and self._chosen != self._clicked):
            self.choose(-1)
        elif box := box_under(self.flight.review, shot, point):
            self.draw(np.array(box))
            self._clicked = self._chosen
        else:
            self.choose(-1)
            self.flight.controller.news.emit("Nothing stands out there. Drag a box around it.")

    def reshape(self, xyxy: np.ndarray) -> None:
        if self._chosen and self.chosen >= 0:
            self._put(Label(as_box(xyxy), self._chosen.class_name), self.shown[self.chosen])

    def use_class(self, name: str) -> None:
        """Sets the class of the chosen box and of later ones. A new name adds a class."""
        name = spelt_as_in(self.classes, name)
        self._added.append(name)
        self.class_name = name
        if self._chosen and self.chosen >= 0 and self._chosen.class_name != name:
            self._put(Label(self._chosen.xyxy, name), self.shown[self.chosen])
        self.changed.emit()

    def delete(self) -> None:
        if self.chosen >= 0:
            self._change(partial(self.corrections.delete, box=self.shown[self.chosen]))

    def toggle_complete(self) -> None:
        classes = () if self.is_complete else self.classes
        self._change(partial(self.corrections.mark_complete, classes=classes))

    def undo(self, *, redo: bool = False) -> None:
        with self.flight.controller.reporting():
            if (time_s := self.corrections.undo(redo=redo)) is not None:
                self.go_to(time_s)
        self._edited()

    def _put(self, label: Label, instead_of: EditorBox | None) -> None:
        self._chosen = label
        self._change(partial(self.corrections.draw, label=label, instead_of=instead_of))

    def _change(self, action: Callable[[float], None]) -> None:
        shot, was_playing = self.flight.shot, self.flight.player.playing
        self.pause()
        if not shot or shot.from_proxy or was_playing:  # a proxy's frames may have other times
            self.flight.controller.notice.emit("The picture had not come to rest. Try that again.")
            return
        with self.flight.controller.reporting():
            action(shot.time_s)
        self._edited()

    def _edited(self) -> None:
        if self._propagating:
            self._propagating.cancel()
        self._propagate_soon.start()
        self.flight.note_write()
        self._load_frame()
        self.changed.emit()

    def _propagate(self) -> None:
        work = partial(propagate_labels, self.flight.folder)
        self._propagating = self.flight.controller.jobs.write(work, self._propagated)
        self.flight.controller.jobs.shown_in_place.add(self._propagating)

    def _propagated(self, any_made: bool) -> None:
        if any_made:
            self._reload()
            self._propagate()

    def _reload(self) -> None:
        with self.flight.controller.reporting():
            self.corrections = Corrections(self.flight.review)
        self.flight.note_write()
        self._load_frame()
        self.changed.emit()

    def _suggest(self, suggestions: list[Suggestion]) -> None:
        self.suggestions = suggestions
        self.changed.emit()

    def _load_frame(self) -> None:
        self.shown = []
        with self.flight.controller.reporting():
            self.shown = self.corrections.shown(self.flight.shot.time_s) if self.flight.shot else []
        self.frame_changed.emit()
