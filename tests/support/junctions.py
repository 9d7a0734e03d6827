"""A simulated traffic survey: a junction filmed from a hover on several batteries, with its truth.

    Junction(seed).write(folder)     the videos, their SRT files, boxes.txt and truth.json
    Junction(seed).fly(folder)       the same, and an examined flight with a line on each arm

Times are seconds since the first video began, which is also the flight's time.
"""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

import av
import cv2
import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.ingest.detection_sources import DetectionSource
from app.flight.review.review import Review
from app.flight.store.examination import ENGINE_VERSION, Method
from app.simulation.figures import draw_actor
from app.simulation.traffic import Actor
from detector.boxes import Detections, clipped
from tests.support import junction_ground, oblique
from tests.support.flights import make_flight
from tests.support.junction_traffic import KINDS, STEP_S, Traffic, lane_offset_m

CLASSES = ("car", "truck", "bus", "bike")
_CONFUSED_WITH = {"car": "truck", "truck": "bus", "bus": "truck", "bike": "bike"}
_COLOURS = [
    *[(232, 232, 230)] * 3, *[(176, 180, 186)] * 2, *[(36, 38, 44)] * 3, (104, 108, 114),
    (176, 36, 36), (40, 76, 156), (46, 116, 110),
]  # fmt: skip
_OUTLINE = np.array([1 + 0.7j, 0.9 + 1j, -0.9 + 1j, -1 + 0.7j])
_OUTLINE = np.r_[_OUTLINE, _OUTLINE[::-1].conj()]
_BODY = (np.linspace(-1, 1, 9)[:, None] + 1j * np.linspace(-1, 1, 3)).ravel()
_LEAST_VISIBLE = 0.35
_HALF_ROAD_M = 12


class Crossing(NamedTuple):
    vehicle: int
    kind: str
    line: str
    inward: bool
    time_s: float
    km_h: float


class Shown(NamedTuple):
    """The vehicles at one moment. Those that are parked come after the traffic's."""

    numbers: np.ndarray
    middles: np.ndarray
    headings: np.ndarray
    sizes_m: np.ndarray


@dataclass
class Junction:
    seed: int = 0
    arms: int = 4
    batteries_s: tuple = (60, 60)
    gap_s: float = 90
    pitch_deg: float = -90
    size: tuple = (960, 540)
    rate: int = 10
    vehicles_an_hour: float = 3600
    height_m: float = 85
    clock_s: float = 810
    """When the first video begins, after `oblique.STARTED`."""

    def __post_init__(self):
        rng = np.random.default_rng([self.seed, 2])
        starts_s = np.cumsum([0, *np.add(self.batteries_s, self.gap_s)[:-1]])
        self.spans_s = list(
            zip(starts_s.tolist(), (starts_s + self.batteries_s).tolist(), strict=True)
        )
        self.traffic = Traffic(self.seed, self.spans_s[-1][1], self.arms, self.vehicles_an_hour)
        self.ground = junction_ground.lay_out(self.traffic.arms, rng)
        self.kinds = [each.kind for each in self.traffic.vehicles] + ["car"] * len(
            self.ground.parked
        )
        self.colours = [
            _COLOURS[each] for each in rng.integers(len(_COLOURS), size=len(self.kinds))
        ]
        self.lines = {}
        """The ends of the line across each arm, which is named after its compass side."""
        for name, away in self.traffic.arms.items():
            across_m = np.array([lane_offset_m(3) + 2, -lane_offset_m(2) - 2])
            self.lines[name] = away * (rng.uniform(19, 24) + 1j * across_m)
        facing_deg = rng.uniform(0, 360)
        self._hovers = [self._hover(span_s, facing_deg, rng) for span_s in self.spans_s]

    @cached_property
    def times_s(self):
        """Of each frame, in all the videos."""
        return np.concatenate([self._frames_s(span_s) for span_s in self.spans_s])

    def camera(self, time_s):
        """From east, north, up and 1 to pixels."""
        return self._hovers[self._battery(time_s)][0].camera(self.clock_s + time_s)

    def line_pixels(self, time_s=0):
        camera = self.camera(time_s)
        return {name: _project(camera, ends, 0).round(1) for name, ends in self.lines.items()}

    @cached_property
    def crossings(self):
        """Each time that a vehicle's middle crossed a line while a video was running."""
        found = []
        for number, each in enumerate(self.traffic.vehicles):
            for name in {each.entry, each.way_out}:
                on_arm = (each.path - self.lines[name].mean()) / self.traffic.arms[name]
                outside_m, is_beside = on_arm.real, np.abs(on_arm.imag) < _HALF_ROAD_M
                for step in np.flatnonzero(np.diff(outside_m > 0) & is_beside[1:]):
                    before_m, after_m = outside_m[step : step + 2]
                    time_s = each.times_s[step] + STEP_S * before_m / (before_m - after_m)
                    km_h = 3.6 * abs(each.path[step + 1] - each.path[step]) / STEP_S
                    if self._battery(time_s) is not None:
                        inward = bool(before_m > 0)
                        found.append(Crossing(number, each.kind, name, inward, time_s, km_h))
        return sorted(found, key=lambda each: each.time_s)

    @cached_property
    def turns(self):
        """The crossings in and out of each vehicle that made both within one video."""
        entered = {each.vehicle: each for each in self.crossings if each.inward}
        return [
            (entered[each.vehicle], each)
            for each in self.crossings
            if not each.inward
            and each.vehicle in entered
            and self._battery(entered[each.vehicle].time_s) == self._battery(each.time_s)
        ]

    def undecided_turns(self):
        """Returns the exit of each vehicle whose middle was within a metre of its way in as a video
        began. Whether it had entered by then is too close to call."""
        found = []
        for each in self.crossings:
            vehicle = self.traffic.vehicles[each.vehicle]
            start_s = self.spans_s[self._battery(each.time_s)][0]
            offset = (
                np.interp(start_s, vehicle.times_s, vehicle.path) - self.lines[vehicle.entry][0]
            )
            if not each.inward and abs((offset / self.traffic.arms[vehicle.entry]).real) < 1:
                found.append(each)
        return found

    def turning_matrix(self):
        return Counter((entry.line, way_out.line) for entry, way_out in self.turns)

    def boxes(self, time_s):
        """Returns the box of each vehicle's visible part, its number, and the share that shows."""
        shown, camera = self._shown(time_s), self.camera(time_s)
        corners = self._corners(shown, camera)
        whole = np.hstack([corners.min(axis=1), corners.max(axis=1)])
        body = _project(camera, _placed(_BODY, shown), shown.sizes_m[:, 2:] * 0.7)
        is_covered = self.ground.covers(body, camera)
        shares = (~is_covered & (body > 0).all(axis=2) & (body < self.size).all(axis=2)).mean(
            axis=1
        )
        for row in np.flatnonzero(is_covered.any(axis=1) & (shares > 0)):
            clear, margin = body[row][~is_covered[row]], 0.06 * (whole[row, 2:] - whole[row, :2])
            whole[row] = clipped(whole[row][None], (*clear.min(0) - margin, *clear.max(0) + margin))
        seen = shares >= _LEAST_VISIBLE
        return clipped(whole[seen], (0, 0, *self.size)), shown.numbers[seen], shares[seen]

    @cached_property
    def detections(self):
        """For each frame, what a detector finds, and each box's vehicle or -1. Boxes jitter, are
        missed singly and in runs, have a wrong class for a while, or show nothing."""
        rng, count = np.random.default_rng([self.seed, 3]), len(self.kinds)
        names = [KINDS[kind].class_name for kind in self.kinds]
        right = np.array([CLASSES.index(name) for name in names])
        wrong = np.array([CLASSES.index(_CONFUSED_WITH[name]) for name in names])
        is_small = right == CLASSES.index("bike")
        usual_scores = rng.uniform(0.6, 0.92, count) - 0.2 * is_small
        confusable = np.where(np.array(self.kinds) == "car", 2.3, 0.9)
        moods, kept = rng.normal(size=(2, count)), np.exp(-1 / self.rate)
        found = []
        for time_s in self.times_s:
            moods = kept * moods + np.sqrt(1 - kept**2) * rng.normal(size=moods.shape)
            xyxy, numbers, shares = self.boxes(time_s)
            sides = np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
            xyxy = xyxy + rng.normal(size=xyxy.shape) * (0.03 * sides + 0.3)
            scores = usual_scores[numbers] * np.sqrt(shares) + 0.07 * moods[0, numbers]
            scores += rng.normal(0, 0.04, len(scores))
            class_ids = np.where(moods[1] > confusable, wrong, right)[numbers]
            is_found = (rng.random(len(xyxy)) > 0.07) & (moods[0] > -1.9 + 0.4 * is_small)[numbers]
            alarms = rng.poisson(2)
            corners = rng.uniform(0, 0.97, (alarms, 2)) * self.size
            sides = rng.uniform(0.01, 0.04, (alarms, 2)) * self.size[0]
            detections = Detections(
                np.vstack([xyxy[is_found], np.hstack([corners, corners + sides])]).astype("f4"),
                np.r_[class_ids[is_found], rng.integers(len(CLASSES), size=alarms)],
                np.r_[scores[is_found], rng.uniform(0.1, 0.5, alarms)]
                .clip(0.05, 0.99)
                .astype("f4"),
            )
            found.append((detections, np.r_[numbers[is_found], np.full(alarms, -1)]))
        return found

    def picture(self, time_s):
        shown, camera = self._shown(time_s), self.camera(time_s)
        pixels = self.ground.draw_below(camera, self.size)
        corners = self._corners(shown, camera)
        steps = shown.middles[:, None] + np.array([0, 1, 1j])
        roofs = _project(camera, steps, shown.sizes_m[:, 2:] * 0.8)
        in_view = ((corners > 0) & (corners < self.size)).all(axis=2).any(axis=1)
        for row in sorted(np.flatnonzero(in_view), key=lambda row: roofs[row, 0, 1]):
            kind, colour = self.kinds[shown.numbers[row]], self.colours[shown.numbers[row]]
            figure = "bike" if KINDS[kind].class_name == "bike" else kind
            if figure != "bike":
                sides = cv2.convexHull(np.int32((corners[row] - 0.5) * 16))
                cv2.fillConvexPoly(pixels, sides, [0.6 * each for each in colour], cv2.LINE_AA, 4)
            actor = Actor(figure, colour, shown.sizes_m[row, :2], (0, 0), shown.headings[row], 0)
            draw_actor(pixels, actor, roofs[row, 0], (roofs[row, 1:] - roofs[row, 0]).T)
        self.ground.draw_above(pixels, camera)
        return pixels

    def write(self, folder):
        """Returns the videos."""
        folder.mkdir(parents=True, exist_ok=True)
        videos = []
        for span_s, (_, told) in zip(self.spans_s, self._hovers, strict=True):
            videos.append(folder / f"DJI_{len(videos) + 1:04}.MP4")
            self._write_video(videos[-1], span_s)
            told.write_srt(videos[-1].with_suffix(".SRT"), self.clock_s + self._frames_s(span_s))
        rows = [
            (frame, -1, *box[:2], *(box[2:] - box[:2]), score)
            for frame, (found, _) in enumerate(self.detections, 1)
            for box, score in zip(found.xyxy, found.scores, strict=True)
        ]
        np.savetxt(folder / "boxes.txt", rows, "%g", ",")
        truth = {
            "watched_s": self.spans_s,
            "lines": {name: ends.ravel().tolist() for name, ends in self.line_pixels().items()},
            "crossings": [each._asdict() for each in self.crossings],
            "turns": [
                {"from": entry.line, "to": way_out.line, "kind": entry.kind, "time_s": entry.time_s}
                for entry, way_out in self.turns
            ],
            "undecided_turns": [
                {
                    "from": self.traffic.vehicles[each.vehicle].entry,
                    "to": each.line,
                    "kind": each.kind,
                    "is_in_turns": any(each == way_out for _, way_out in self.turns),
                }
                for each in self.undecided_turns()
            ],
        }
        (folder / "truth.json").write_text(json.dumps(truth, indent=1))
        return videos

    def detection_source(self):
        """Unlike boxes.txt, it gives classes."""

        def find(pixels, number, lowest_score, scale):
            found = self.detections[number - 1][0]
            return found[found.scores >= lowest_score]

        names = {"name": "simulated", "weights": "simulated", "classes": CLASSES}
        method = Method(**names, engine=ENGINE_VERSION, threshold=0.3, lowest_score=0.1)
        return DetectionSource(method, find)

    def fly(self, folder):
        """Returns the flight's folder."""
        make_flight(folder / "flight", self.write(folder), self.detection_source())
        with Review(folder / "flight") as review:
            for name, ends in self.line_pixels().items():
                review.edit(LineOrZone(name, 0, tuple(map(tuple, ends.tolist()))))
        return folder / "flight"

    def _hover(self, span_s, facing_deg, rng):
        """Returns where the camera truly was during one video, and where its telemetry says."""
        times_s = np.arange(span_s[0], span_s[1] + 1, 0.2)

        def wander(amplitudes, period_s):
            periods_s = period_s * rng.uniform(0.7, 1.4, (3, 1, 5))
            waves = np.sin(2 * np.pi * (times_s[:, None] / periods_s + rng.random((3, 1, 5))))
            return waves.mean(axis=0) * amplitudes

        height_m, yaw_deg = self.height_m * rng.uniform(0.95, 1.1), facing_deg + rng.normal(0, 20)
        tilt, yaw = np.radians([self.pitch_deg + 90, yaw_deg])
        back_m = height_m * np.tan(tilt) * np.array([np.sin(yaw), np.cos(yaw)])
        poses = np.r_[rng.normal(0, 2, 2) - back_m, height_m, yaw_deg, self.pitch_deg]
        poses = poses + wander([4, 4, 2, 15, 0], 60) + wander([0.4, 0.4, 0.2, 0.4, 0.15], 4)
        errors = rng.normal(0, oblique.USUAL_BIAS) + wander([1, 1, 0.7, 1, 0], 100)
        return [
            oblique.Scene(
                np.column_stack([self.clock_s + times_s, each]),
                oblique.PLACES["Alps"],
                self.size,
            )
            for each in (poses, poses + errors)
        ]

    def _frames_s(self, span_s):
        return span_s[0] + np.arange(round((span_s[1] - span_s[0]) * self.rate)) / self.rate

    def _battery(self, time_s):
        running = (i for i, (first, last) in enumerate(self.spans_s) if first <= time_s < last)
        return next(running, None)

    def _shown(self, time_s):
        rows = [
            (
                number,
                *(np.interp(time_s, each.times_s, v) for v in (each.path, each.headings)),
                each.size_m,
            )
            for number, each in enumerate(self.traffic.vehicles)
            if each.first_s <= time_s <= each.times_s[-1]
        ]
        for number, pose in enumerate(self.ground.parked, len(self.traffic.vehicles)):
            rows.append((number, *pose, KINDS["car"].size_m))
        return Shown(*map(np.array, zip(*rows, strict=True)))

    def _corners(self, shown, camera):
        """Returns the pixels of each vehicle's outline, at its wheels and near its roof."""
        outlines = _placed(_OUTLINE, shown)
        levels = [_project(camera, outlines, shown.sizes_m[:, 2:] * share) for share in (0.1, 0.8)]
        return np.concatenate(levels, axis=1)

    def _write_video(self, path, span_s):
        created = oblique.STARTED + timedelta(seconds=self.clock_s + span_s[0])
        options = {"preset": "ultrafast", "crf": "23", "g": str(2 * self.rate)}
        with av.open(str(path), "w", "mp4") as output:
            output.metadata["creation_time"] = created.isoformat()
            stream = output.add_stream("libx264", self.rate, options)
            stream.width, stream.height = self.size
            stream.codec_context.colorspace = 6  # BT.601, with which PyAV converts RGB
            for time_s in self._frames_s(span_s):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(self.picture(time_s), "rgb24")))
            output.mux(stream.encode())


def _placed(shape, shown):
    """Lays a shape that runs from -1 to 1 over each vehicle."""
    own = (shape.real * shown.sizes_m[:, :1] + 1j * shape.imag * shown.sizes_m[:, 1:2]) / 2
    return shown.middles[:, None] + own * np.exp(1j * shown.headings)[:, None]


def _project(camera, points, heights_m):
    seen = np.stack(np.broadcast_arrays(points.real, points.imag, heights_m, 1), -1) @ camera.T
    return seen[..., :2] / np.maximum(seen[..., 2:], 1)
