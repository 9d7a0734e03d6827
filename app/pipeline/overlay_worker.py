"""The thread that pairs each frame with the latest boxes, moved to where their objects now are."""

from collections.abc import Callable

from app.pipeline.mailbox import Mailbox
from app.pipeline.records import Frame, Result, View
from app.pipeline.worker import Worker
from app.tracking.carry import BoxCarrier


class OverlayWorker(Worker):
    def __init__(self, on_view: Callable[[View], None]) -> None:
        """A frame must be put here before its result is."""
        super().__init__("overlay")
        self.frames: Mailbox[Frame] = Mailbox(self._doorbell)
        self.results: Mailbox[Result] = Mailbox(self._doorbell)
        self._on_view = on_view

    def _run(self) -> None:
        carrier = BoxCarrier()
        shown: Frame | None = None
        classes: tuple[str, ...] = ()
        while self._wait_for_work():
            # In this order, the result is never of a newer frame than the one shown.
            result, frame = self.results.take(), self.frames.take()
            if frame:
                if shown and frame.feed_id != shown.feed_id:
                    carrier, classes = BoxCarrier(), ()
                carrier.advance(frame.number, frame.pixels)
                shown = frame
            if shown and result and result.frame.feed_id == shown.feed_id:
                carrier.correct(result.frame.number, result.frame.pixels, result.detections)
                classes = result.classes
            if shown and (frame or result):
                self._on_view(View(shown, carrier.boxes, classes))
