"""Simulated roads as boxes alone, for counting at any frame rate: queues, turns and perspective."""

from dataclasses import dataclass

import numpy as np

from app.counting.lines_and_zones import LineOrZone
from detector.boxes import Detections, areas, clipped

SIZE = (1920, 1080)
FPS = 30
LINE = LineOrZone("x=960", 0, ((960, 0), (960, 1080)))
_LANE_M, _HALF_ROAD_M, _STOP_LINE_M = 3.4, 170.0, 16.0
_STEP_S, _WARM_UP_S, _CYCLE_S = 0.1, 40, 36
_VEHICLES_M = np.array([(4.4, 1.8, 1.5), (5.4, 2.0, 2.2), (11, 2.5, 3.2), (1.9, 0.7, 1.5)])
_VEHICLE_SHARES = (0.78, 0.1, 0.04, 0.08)


@dataclass(frozen=True)
class Scene:
    junction: bool = True
    """With traffic lights, turning lanes and walkers. Otherwise it is one road of six lanes."""
    speed_m_s: float = 13
    headway_s: float = 3
    width_m: float = 130
    tilt_deg: float = 0
    drift: float = 0.2
    """How fast the camera wanders, in metres a second. The tracker is not told of it."""
    sway_hz: float = 0.1


SCENES = {
    "junction": Scene(),
    "tilted junction": Scene(tilt_deg=50, width_m=100, drift=1),
    "motorway": Scene(junction=False, speed_m_s=27, headway_s=2.2, width_m=170),
    "tilted avenue": Scene(False, 12, 2.2, 90, tilt_deg=55, drift=2),
    "fast and dense": Scene(False, 25, 1.3, 75, tilt_deg=35, drift=2),
    "jerky pan": Scene(width_m=90, tilt_deg=40, drift=5, sway_hz=0.17),
}


def simulate(scene, seed, duration_s=20):
    """Returns rows of frame, object, x1, y1, x2 and y2, at 30 frames a second."""
    rng = np.random.default_rng(seed)
    times_s = np.arange(duration_s * FPS) / FPS
    paths = _lanes(scene.junction)
    sizes_m = _VEHICLES_M[rng.choice(4, (len(paths), 50), p=_VEHICLE_SHARES)]
    sizes_m = sizes_m * rng.uniform(0.92, 1.08, sizes_m.shape)
    steps_s, travelled = _drive(scene, sizes_m[..., 0], duration_s, rng)
    objects = []
    for lane, car in np.ndindex(sizes_m.shape[:2]):
        along = np.interp(times_s, steps_s, travelled[:, lane, car])
        if along[-1] > 0 and along[0] < 2 * _HALF_ROAD_M:
            marks = np.r_[0, np.abs(np.diff(paths[lane])).cumsum()]
            rear, front = (np.interp(along + end, marks, paths[lane]) for end in (-1.5, 1.5))
            objects.append(((rear + front) / 2, front - rear, sizes_m[lane, car]))
    for bay in np.flatnonzero(rng.random(24) < 0.7):
        parked = np.full(len(times_s), 2.7 * bay - 80 + 19j)
        objects.append((parked, parked * 0 + 1j, _VEHICLES_M[0] * rng.uniform(0.92, 1.08, 3)))
    for _ in range(16 * scene.junction):
        start = rng.uniform(-50, 50) + 1j * rng.choice([-1, 1]) * rng.uniform(12, 15)
        walked = start + rng.choice([-1, 1]) * rng.uniform(1, 1.7) * times_s
        walked += 0.3j * np.sin(times_s * rng.uniform(0.3, 1))
        objects.append((walked, walked * 0 + 1, np.array([0.8, 0.8, 1.7])))
    camera = _camera(scene, times_s, rng)
    rows = []
    for number, (position, heading, size_m) in enumerate(objects):
        whole = camera(position, heading, size_m)
        xyxy = clipped(whole, (0, 0, *SIZE))
        seen = (areas(xyxy) > 0.25 * areas(whole)) & (areas(whole) > 60) & (np.abs(heading) > 0.5)
        rows.append(np.c_[np.flatnonzero(seen), np.full(seen.sum(), number), xyxy[seen]])
    return np.concatenate(rows)


def read_track_file(path):
    frame, number, x, y, width, height = np.loadtxt(path, delimiter=",")[:, :6].T
    return np.c_[frame - frame.min(), number, x, y, x + width, y + height]


def true_count(rows):
    """Net crossings of the line. A gap of over 30 frames starts a new object."""
    rows = rows[np.lexsort((rows[:, 0], rows[:, 1]))]
    firsts = np.flatnonzero(np.r_[True, (np.diff(rows[:, 1]) != 0) | (np.diff(rows[:, 0]) > 30)])
    is_right = rows[:, 2] + rows[:, 4] > 2 * 960
    return int((is_right[firsts] != is_right[np.r_[firsts[1:], len(rows)] - 1]).sum())


def detected(rows, every, seed=None):
    """Yields the boxes of every so many frames. With a seed they are jittered by 3%, 10% are
    missed, and there are three false alarms a frame."""
    rng = np.random.default_rng(seed or 0)
    for frame in range(0, int(rows[:, 0].max()) + 1, every):
        xyxy = rng.permutation(rows[rows[:, 0] == frame, 2:])
        scores = np.ones(len(xyxy))
        if seed is not None:
            xyxy = xyxy[rng.random(len(xyxy)) >= 0.1]
            xyxy += rng.normal(0, 0.03, xyxy.shape) * np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
            like = rng.choice(rows[:, 2:], rng.poisson(3))
            false = like + np.tile(rng.normal(0, 100, (len(like), 2)), 2)
            scores = np.r_[rng.uniform(0.5, 0.95, len(xyxy)), rng.uniform(0.1, 0.6, len(false))]
            xyxy = np.r_[xyxy, false]
        xyxy = clipped(xyxy, (0, 0, *SIZE)).astype(np.float32)
        found = Detections(xyxy, np.zeros(len(xyxy), np.int64), scores.astype(np.float32))
        yield found[areas(xyxy) > 0]


def _lanes(junction):
    """Returns each lane as complex points in metres. At a junction the outer lanes turn."""
    lanes = []
    for quarter in range(0, 4, 1 if junction else 2):
        for lane, turn in enumerate((-1, 0, 1)):
            start = -_HALF_ROAD_M + 1j * _LANE_M * (lane + 0.6)
            path = np.array([start, start + 2 * _HALF_ROAD_M])
            if junction and turn:
                radius = 12 - 4 * turn
                corner = -turn * start.imag + 1j * start.imag
                arc = np.exp(1j * turn * np.linspace(0, np.pi / 2, 12)) * -1j * turn * radius
                arc += corner - radius + 1j * turn * radius
                path = np.r_[start, arc, arc[-1] + 1j * turn * _HALF_ROAD_M]
            lanes.append(path * 1j**quarter)
    return lanes


def _drive(scene, lengths_m, duration_s, rng):
    """Returns times, and how far each vehicle has gone by then, by the intelligent driver model."""
    lanes = np.arange(len(lengths_m))[:, None]
    wanted = scene.speed_m_s * rng.uniform(0.85, 1.15, lengths_m.shape) * (1.1 - lanes % 3 / 10)
    headways_s = 1 + rng.exponential(scene.headway_s - 1, lengths_m.shape)
    along, speed = -np.cumsum(headways_s * scene.speed_m_s + lengths_m, axis=1), wanted * 0.9
    steps_s, travelled = np.arange(-_WARM_UP_S, duration_s + 1, _STEP_S), []
    phase_s = rng.uniform(0, _CYCLE_S) + lanes // 3 % 2 * _CYCLE_S / 2
    for time_s in steps_s:
        ahead = np.roll(along - lengths_m / 2, 1, axis=1)
        gap, closing = ahead - along - lengths_m / 2, speed - np.roll(speed, 1, axis=1)
        gap[:, 0], limit = np.inf, wanted
        if scene.junction:
            to_line = _HALF_ROAD_M - _STOP_LINE_M - along
            is_red = (time_s + phase_s) % _CYCLE_S > _CYCLE_S / 2 - 3
            stops = is_red & (to_line > speed**2 / 9) & (to_line < gap)
            gap, closing = np.where(stops, to_line, gap), np.where(stops, speed, closing)
            turning = (lanes % 3 != 1) & (np.abs(to_line + 5) < 22)
            limit = np.where(turning, 6, wanted)
        safe_gap = 2 + (speed * 1.1 + speed * closing / 4.5).clip(min=0)
        acceleration = 2.2 * (1 - (speed / limit) ** 4 - (safe_gap / gap.clip(min=0.1)) ** 2)
        speed = (speed + acceleration.clip(min=-4.5) * _STEP_S).clip(min=0)
        along = along + speed * _STEP_S
        travelled.append(along)
    return steps_s, np.array(travelled)


def _camera(scene, times_s, rng):
    """Returns a function that gives the box in each frame of a block that stands on the ground."""
    focal_px, tilt = 1500, np.radians(scene.tilt_deg)
    distance_m = focal_px * scene.width_m / SIZE[0]
    rates = np.array([3, 9, 5]) * scene.sway_hz
    sway = np.sin(times_s[:, None] * rates + rng.uniform(0, 6, 3)) * scene.drift
    aim = rng.uniform(-25, 25) + 3 * sway[:, 0] + 0.7j * sway[:, 1]
    turn = np.exp(1j * (rng.uniform(-0.6, 0.6) + 0.02 * sway[:, 2]))
    along, across, up = np.mgrid[:2, :2, :2].reshape(3, -1, 1) - [[[0.5]], [[0.5]], [[0]]]

    def boxes(position, heading, size_m):
        outline = (along * size_m[0] + 1j * across * size_m[1]) * np.exp(1j * np.angle(heading))
        ground, height = (position + outline - aim) * turn, up * size_m[2]
        depth = (distance_m - ground.imag * np.sin(tilt) - height * np.cos(tilt)).clip(min=1)
        x = SIZE[0] / 2 + focal_px * ground.real / depth
        y = SIZE[1] / 2 + focal_px * (ground.imag * np.cos(tilt) - height * np.sin(tilt)) / depth
        return np.c_[x.min(axis=0), y.min(axis=0), x.max(axis=0), y.max(axis=0)]

    return boxes
