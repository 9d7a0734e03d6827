"""Shows one flight of the study: its video or its paths, with the lines and running counts."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.flight_counts import FlightCounts
from app.flight.counts.paths import Paths, SightingPath, sighting_paths
from app.flight.review.overlay import Overlay
from app.flight.store.examination import ExaminedFrame
from app.flight.traffic.study import WHOLE_FLIGHT
from app.operations.jobs import Job
from app.operations.site_view import SiteView, view_site
from app.registration.homography import centres, magnification, project, sides
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.photographs.photo_bar import PhotoBar
from app.ui.flights.picture_badges import PictureBadges
from app.ui.flights.transport import Transport
from app.ui.widgets.basics import Grow, column
from app.ui.widgets.picture_state import InfoBadge
from app.ui.widgets.shape_editor import Circle, ShapeEditor
from detector.boxes import Detections


class FlightPane(QWidget):
    site_changed = Signal()
    """Emitted when the paths have been asked for, have come or have been put away."""
    picked = Signal(int)
    """Carries a track of the sighting whose box was clicked."""

    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self.flight, self.video = flight, ShapeEditor()
        self.transport: PhotoBar | Transport
        if flight.review.flight.only_stills:
            self.transport = PhotoBar(flight, self.video, with_range=False)
        else:
            self.transport = Transport(flight, with_range=False)
        self.site: SiteView | None = None
        self.wants_paths = False
        self.picked_track = 0
        """A track of the sighting whose box the operator clicked, or 0."""
        self._circled_tracks: list[int] = []
        self._circled: list[SightingPath] = []  # in the pixels of the study's reference frame
        self._draws_path = self._draws_boxes = True
        self._counts: FlightCounts | None = None
        self._times_s: dict[tuple[str, bool], list[float]] = {}
        self._counted_shapes: dict[str, LineOrZone] = {}  # by name, as they were drawn
        self._rows = np.zeros(0, int)
        self._site_job: Job | None = None
        self._site_for: object = None
        self._badges = PictureBadges(flight, self.video, lambda: False)
        self.setLayout(column(Grow(self.video), self.transport, spacing=0, margins=0))
        self.transport.bind_space(self.video, self.transport.strip)
        self.video.grabbed.connect(self.pause)
        self.video.box_clicked.connect(self._pick)
        flight.changed.connect(self._show_flight)
        flight.shot_changed.connect(self._show_shot)
        flight.sought.connect(self._show_video)
        flight.closing.connect(self._stop_site_job)

    @property
    def shows_paths(self) -> bool:
        return self.wants_paths and self.site is not None

    @property
    def is_reading_paths(self) -> bool:
        return bool(self._site_job and not self._site_job.answered)

    @property
    def frame(self) -> ExaminedFrame | None:
        """The frame in whose pixels the picture on screen is."""
        return self.site.frame if self.site and self.wants_paths else self.flight.frame

    def showEvent(self, event: object) -> None:
        self._show_flight()

    def hideEvent(self, event: object) -> None:
        self.rest()

    def rest(self) -> None:
        """Ends any drawing, moving and playing."""
        self.video.stop_drawing()
        self.video.finish_moving()
        self.pause()

    def pause(self) -> None:
        self.flight.player.playing = False

    def show_paths(self, wanted: bool) -> None:
        """Shows all the paths over the steadied picture once they are ready, or the video."""
        self.video.finish_moving()
        self.wants_paths = wanted
        if wanted:
            self.pause()
            if not (self.site or self.is_reading_paths):
                self._site_for = None  # it was cancelled, or failed
        self._show_flight()
        self.site_changed.emit()

    def show_counts(self, counts: FlightCounts | None) -> None:
        self._counts, self._times_s, self._counted_shapes = counts, defaultdict(list), {}
        for shape in counts.flight.lines_and_zones.values() if counts else ():
            trace = counts and counts.traces.get(shape.name)
            if trace and not trace.coverage.within(WHOLE_FLIGHT).is_missing:
                self._counted_shapes[shape.name] = shape
        for each in counts.crossings if counts else ():
            self._times_s[each.line, each.forward].append(each.time_s)
        self._find_circled()

    def circle(self, tracks: list[int], *, with_path: bool = True, boxes: bool = True) -> None:
        """Circles those tracks' sightings, and may draw the first one's path and all the boxes."""
        self._circled_tracks, self.picked_track = tracks, 0
        self._draws_path = with_path and not self.flight.review.flight.only_stills
        self._draws_boxes = boxes
        self._find_circled()

    def _pick(self, index: int) -> None:
        track = int(self.flight.review.sightings.records["id"][self._rows[index]])
        self.circle([track])
        self.picked_track = track
        self.picked.emit(track)

    def _show_video(self) -> None:
        if self.wants_paths:
            self.show_paths(False)

    def _show_shot(self) -> None:
        if self.flight.player.playing:
            self._show_video()
        self._paint()

    def _show_flight(self) -> None:
        flight, review = self.flight, self.flight.review
        wanted = review.flight.facts.examination, review.box_filter, review.is_provisional
        if wanted != self._site_for and self.isVisible():
            self.site = None
            is_ready = review.examination and not flight.controller.is_examining(flight.folder)
            if self.wants_paths and is_ready and not flight.missing:
                self._stop_site_job()
                self._site_for, work = wanted, partial(view_site, flight.folder)
                self._site_job = flight.controller.jobs.maps.add(Job(work, self._take_site))
            self.site_changed.emit()
        self._paint()

    def _take_site(self, site: SiteView) -> None:
        self.site = site
        self._paint()
        self.site_changed.emit()

    def _stop_site_job(self) -> None:
        if self._site_job:
            self._site_job.cancel()

    def _find_circled(self) -> None:
        self._circled = []
        if self._circled_tracks and self._counts and (view := self._counts.measurements.reference):
            sightings, paths = self.flight.review.sightings, self._counts.measurements.paths
            rows = sightings.rows_of_tracks(np.array(self._circled_tracks, int))
            tracks = sightings.tracks["id"][np.isin(sightings.track_rows, rows)].tolist()
            own = Paths(np.concatenate([paths.samples[:0], *map(paths.of_track, tracks)]))
            every = np.ones(len(sightings.records), bool)
            self._circled = list(sighting_paths(own, view, sightings, every))
        self._paint()

    def _paint(self) -> None:
        if not self.isVisible():
            return
        flight, review, video, frame = self.flight, self.flight.review, self.video, self.frame
        overlay = review.overlay(frame) if frame else None
        paths = self._paths_in(frame) if frame else []
        video.lines_and_zones = overlay.lines_and_zones if overlay else ()
        video.captions = {each.name: self._captions(each) for each in video.lines_and_zones}
        video.is_checking = bool(self._circled_tracks) or not self._draws_boxes
        video.path = paths[0].pixels if paths and self._draws_path else np.zeros((0, 2))
        video.circles = self._circles(overlay, paths) if overlay and not self.shows_paths else []
        boxes, self._rows = Detections.empty(), np.zeros(0, int)
        if overlay and self._draws_boxes and not self.shows_paths:
            boxes, self._rows = overlay.boxes, overlay.rows
        video.numbers = review.sightings.records["sighting"][self._rows].tolist()
        notes = []
        if self.site and self.wants_paths:
            video.show_picture(self.site.picture, boxes, (), self.site.frame.size)
            notes.append(InfoBadge(f"{self.site.path_count:,} paths. Press P for the video"))
        elif shot := flight.shot:
            video.show_picture(shot.pixels, boxes, review.sightings.classes, shot.size)
        else:
            video.clear()
        self._badges.describe(overlay, *notes)

    def _captions(self, shape: LineOrZone) -> tuple[str, ...]:
        """Returns a line's counts up to now, or how many are in a zone now. Over the paths, it
        returns a line's totals."""
        if not (self._counts and (drawn := self._counted_shapes.get(shape.name))):
            return ()
        if not shape.is_line:
            times_s, inside = self._counts.occupancy(shape.name)
            now = inside[: bisect_right(times_s, self.flight.time_s + 1e-3)][-1:]
            return () if self.shows_paths else tuple(f"{e:.0f} inside" for e in now[now >= 0])
        until_s = self.flight.shot.end_s if self.flight.shot and not self.shows_paths else np.inf
        so_far = {
            way: bisect_right(self._times_s[shape.name, way], until_s) for way in (True, False)
        }
        name_of = partial(self._counts.flight.direction_name, drawn)
        return tuple(f"{name_of(forward=way)} {count}" for way, count in so_far.items())

    def _paths_in(self, frame: ExaminedFrame) -> list[SightingPath]:
        """Returns the circled sightings' paths in that frame's pixels."""
        review, view = self.flight.review, self._counts and self._counts.measurements.reference
        if not (self._circled and view and (drawn_on := review.frame_near(view.time_s))):
            return []
        if (back := review.keyframe_graph.between(frame.frame_pose, drawn_on.frame_pose)) is None:
            return []
        link = np.linalg.inv(back)
        return [
            replace(
                each,
                pixels=project(link, each.pixels),
                length_px=each.length_px * float(magnification(link, each.pixels[0])),
            )
            for each in self._circled
        ]

    def _circles(self, overlay: Overlay, paths: list[SightingPath]) -> list[Circle]:
        """A sighting is circled at its box, or on its path in a frame where it was missed."""
        rows = self.flight.review.sightings.rows_of_tracks(np.array(self._circled_tracks, int))
        xyxy, time_s = overlay.boxes.xyxy[np.isin(overlay.rows, rows)], self.flight.time_s
        radii = np.linalg.norm(sides(xyxy), axis=1) / 2
        circles = list(map(Circle, map(tuple, centres(xyxy).tolist()), radii.tolist()))
        for each in paths:
            if each.row not in overlay.rows and each.times_s[0] <= time_s <= each.times_s[-1]:
                x, y = (float(np.interp(time_s, each.times_s, axis)) for axis in each.pixels.T)
                circles.append(Circle((x, y), each.length_px / 2))
        return circles
