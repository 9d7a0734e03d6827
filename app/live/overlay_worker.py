"""The thread that pairs each frame with the latest boxes, moved to where their objects now are."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from app.home.failures import report_unexpected
from app.live.box_lineage import BoxLineage
from app.live.counting_worker import CountingWorker
from app.live.records import FlowHints, Frame, Result, View
from app.registration.homography import move_boxes
from app.registration.keyframe_graph import FramePose
from app.system.threads.mailbox import Mailbox
from app.system.threads.worker import Worker
from app.tracking.box_propagation import BoxPropagator
from detector.boxes import Detections


class OverlayWorker(Worker):
    def __init__(self, on_view: Callable[[View], None], counting: CountingWorker) -> None:
        """Serves one feed. A frame must be put here before its result is."""
        super().__init__("overlay")
        self.frames: Mailbox[Frame] = Mailbox(self._wake_event)
        self.results: Mailbox[Result] = Mailbox(self._wake_event)
        self._on_view, self._counting = on_view, counting
        self._propagator = BoxPropagator()
        self._lineage = BoxLineage()
        self._shown: Frame | None = None
        self._classes: tuple[str, ...] = ()
        self._examined: int | None = None

    def refresh(self) -> None:
        """Has the frame shown again, as a paused one must be when a find is marked on it."""
        self._wake_event.set()

    def _run(self) -> None:
        while self._wait_for_work():
            # In this order, the result is never of a newer frame than the one shown.
            result, frame = self.results.take(), self.frames.take()
            try:
                self._follow(frame, result)
            except Exception as error:  # the picture must go on, with or without its boxes
                report_unexpected(error, "Boxes could not be carried")
                self._propagator = BoxPropagator()
            if self._shown:
                self._on_view(self._view_of(self._shown))

    def _view_of(self, frame: Frame) -> View:
        if (boxes := self._propagator.boxes) is None:
            return self._with_count(View(frame, Detections.empty(), ()))
        lineage = self._lineage.ancestors_of(self._propagator.origins)
        return self._with_count(View(frame, boxes, self._classes, lineage=lineage))

    def _follow(self, frame: Frame | None, result: Result | None) -> None:
        if frame:
            self._shown = frame
            self._propagator.advance(frame.number, frame.pixels)
        if result:
            centres = self._propagator.centres_at(result.frame.number)
            self._counting.results.put((result, FlowHints(self._examined, centres)))
            self._lineage.add(result, centres)
            self._classes, self._examined = result.classes, result.frame.number
            self._propagator.correct(result.frame.number, result.frame.pixels, result.detections)

    def _with_count(self, view: View) -> View:
        """Moves the count's zones and marks onto the view. A mark keeps to its own box."""
        snapshot = self._counting.snapshot
        camera = self._propagator.camera_since(snapshot.frame.number) if snapshot else None
        if not snapshot or camera is None:
            return view
        zones = tuple(filter(None, (zone.moved(camera, 0) for zone in snapshot.zones)))
        marked = np.reshape([mark.xyxy for mark in snapshot.marks.values()], (-1, 4))
        marks = dict(zip(snapshot.marks, move_boxes(camera, marked), strict=True))
        if marks and (ancestors := snapshot.ancestors_in(view)) is not None:
            index_of = {box: index for index, box in enumerate(ancestors.tolist()) if box >= 0}
            for find, mark in snapshot.marks.items():
                if mark.box in index_of:
                    marks[find] = view.detections.xyxy[index_of[mark.box]]
        examined = snapshot.frame_pose
        frame_pose = FramePose(examined.keyframe_id, examined.pose @ np.linalg.pinv(camera))
        return replace(view, zones=zones, marks=marks, frame_pose=frame_pose)
