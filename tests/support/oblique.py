"""Flights with a tilted camera and exact truth, with the files that an aircraft would write.

Its rotations are OpenCV's and its geodesy PROJ's, so it shares no geometry with `app.geo`.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache

import cv2
import numpy as np
import rasterio
import rasterio.shutil
from PIL import ExifTags, Image
from rasterio.warp import transform

from app.flight.ingest.detection_sources import DetectionSource
from app.flight.store.examination import ENGINE_VERSION, Method
from app.flight.store.flight import Flight
from app.geo.camera import poses_of
from app.simulation import town
from app.telemetry.files import read_telemetry
from app.telemetry.samples import blank
from app.telemetry.timeline import Source
from detector.boxes import Detections, areas, clipped, ious
from tests.support.counting import sloppy
from tests.support.flights import make_flight, write_timed_video

PLACES = {
    "Alps": (47.0, 8.0),
    "Patagonia": (-51.6, -69.2),
    "Tasmania": (-42.9, 147.3),
    "Alaska": (64.8, -147.7),
    "Fiji, across 180": (-16.8, 179.9999),
}
STARTED = datetime.fromisoformat("2026-06-01T10:00:00+00:00")
USUAL_BIAS = np.array([1.5, 1.5, 1.5, 3, 1])
"""Standard deviations of the telemetry's east, north and height in metres, and yaw and pitch."""
_CAR_M = np.array([(-2.2, -0.95), (2.2, -0.95), (2.2, 0.95), (-2.2, 0.95)])
_COLOURS = [(232, 232, 230), (36, 38, 44), (176, 36, 36), (40, 76, 156), (226, 182, 44)]
_PX_PER_M, _HALF_M = 5, town.SIDE_M


@cache
def _ground():
    """Four different towns, so that no ground repeats."""
    towns = [town.draw_town(np.random.default_rng(seed)) for seed in range(4)]
    rows = [np.hstack([np.rot90(towns[i], i), np.rot90(towns[i + 1], i + 1)]) for i in (0, 2)]
    return cv2.resize(np.vstack(rows), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _turn(axis, degrees):
    return cv2.Rodrigues(np.radians(degrees) * np.array(axis, float))[0]


@dataclass
class Scene:
    waypoints: list
    """Of time, east, north, height, yaw and pitch."""
    origin: tuple = PLACES["Patagonia"]
    size: tuple = (480, 270)
    rate: float = 5
    focal_35mm: float = 24
    seed: int = 0
    cars_m: np.ndarray = None
    speeds_m_s: dict = field(default_factory=dict)
    """Eastward, by car."""
    bias: tuple = (0, 0, 0, 0, 0)
    """What the telemetry adds to a waypoint's last five."""
    textured: bool = True

    def __post_init__(self):
        if self.cars_m is None:
            grid_m = np.mgrid[-70:71:20, -70:71:20].reshape(2, -1).T
            self.cars_m = grid_m + np.random.default_rng(self.seed).uniform(-6, 6, grid_m.shape)

    @property
    def times_s(self):
        return np.arange(0, self.waypoints[-1][0], 1 / self.rate)

    def pose(self, time_s):
        times_s, *columns = np.array(self.waypoints, float).T
        return np.array([np.interp(time_s, times_s, each) for each in columns])

    def cars_at(self, time_s):
        speeds = [(self.speeds_m_s.get(i, 0), 0) for i in range(len(self.cars_m))]
        return self.cars_m + time_s * np.array(speeds)

    def lat_lon(self, east_m, north_m):
        lons, lats = transform(self._plane, "EPSG:4326", np.ravel(east_m), np.ravel(north_m))
        return np.array(lats), np.array(lons)

    def metres(self, lat, lon):
        return np.ravel(transform("EPSG:4326", self._plane, [lon], [lat]))

    def camera(self, time_s, size=None):
        """From east, north, up and 1 to pixels."""
        (width, height), (*spot_m, yaw, pitch) = size or self.size, self.pose(time_s)
        focal_px = self.focal_35mm * 1.25 * width / 43.27
        lens = np.array([[focal_px, 0, width / 2], [0, focal_px, height / 2], [0, 0, 1]])
        to_camera = (_turn((0, 0, 1), -yaw) @ _turn((1, 0, 0), pitch - 90)).T
        return lens @ np.column_stack([to_camera, -to_camera @ spot_m])

    def pixels_of(self, time_s, spots_m, heights_m=0):
        points = np.column_stack(np.broadcast_arrays(*np.transpose(spots_m), heights_m, 1))
        seen = points @ self.camera(time_s).T
        return seen[:, :2] / seen[:, 2:]

    def told_pose(self, time_s):
        """The POSE that its telemetry gives, in an array."""
        sample, (told,) = blank(1), self._told([time_s])
        sample[["time_s", "lat", "lon", "height_m", "yaw_deg", "pitch_deg"]] = told
        return poses_of(sample, self.focal_35mm)

    def boxes(self, time_s, size=None):
        """Of the cars that are at least half in view and four pixels long, and which those are."""
        outlines = self._outlines(time_s, size)
        whole = np.hstack([outlines.min(axis=1), outlines.max(axis=1)]).astype(np.float32)
        xyxy = clipped(whole, (0, 0, *(size or self.size)))
        seen = (areas(xyxy) >= areas(whole) / 2) & ((whole[:, 2:] - whole[:, :2]).max(axis=1) > 4)
        return xyxy[seen], np.flatnonzero(seen)

    def picture(self, time_s, size=None):
        to_ground = [[1 / _PX_PER_M, 0, -_HALF_M], [0, -1 / _PX_PER_M, _HALF_M], [0, 0, 1]]
        warp = self.camera(time_s, size)[:, [0, 1, 3]] @ to_ground
        ground = _ground() if self.textured else np.full_like(_ground(), 120)
        pixels = cv2.warpPerspective(ground, warp, size or self.size, borderValue=(120,) * 3)
        for car, outline in enumerate(self._outlines(time_s, size)):
            if np.abs(outline).max() < 1e4:
                corners = np.int32((outline - 0.5) * 16)
                cv2.fillPoly(pixels, [corners], _COLOURS[car % len(_COLOURS)], cv2.LINE_AA, 4)
        return pixels

    def write_video(self, path, times_s=None, size=None, **settings):
        times_s = self.times_s if times_s is None else times_s
        pictures = [self.picture(time_s, size) for time_s in times_s]
        return write_timed_video(path, pictures, times_s - times_s[0], **settings)

    def write_srt(self, path, times_s=None, *, gimbal=True, lens=True, zone_h=0):
        times_s, cues = self.times_s if times_s is None else times_s, []
        for number, (time_s, lat, lon, height, yaw, pitch) in enumerate(self._told(times_s), 1):
            clock = STARTED + timedelta(hours=zone_h, seconds=time_s)
            start = f"{datetime.min + timedelta(seconds=time_s - times_s[0]):%H:%M:%S,%f}"[:-3]
            cues.append(
                f'{number}\n{start} --> {start}\n<font size="28">FrameCnt: {number}\n'
                + f"{clock:%Y-%m-%d %H:%M:%S.%f}"[:-3]
                + "\n[iso: 100] "
                + f"[focal_len: {self.focal_35mm:.2f}] " * lens
                + f"[latitude: {lat:.6f}] [longitude: {lon:.6f}] [rel_alt: {height:.3f}] "
                + f"[gb_yaw: {yaw:.1f} gb_pitch: {pitch:.1f} gb_roll: 0.0] " * gimbal
                + "</font>\n"
            )
        path.write_text("\n".join(cues))
        return path

    def write_log(self, path, *, late_s=0.0, gimbal_astray_deg=0, nose_aside_deg=0):
        """From 5 s before the flight to 5 s after, by a clock that reads `late_s` more."""
        lines = [
            "time(millisecond),datetime(utc),latitude,longitude,height_above_takeoff(feet),"
            " compass_heading(degrees),gimbal_heading(degrees),gimbal_pitch(degrees),message"
        ]
        for time_s, lat, lon, height, yaw, pitch in self._told(
            np.arange(-5, self.times_s[-1] + 5, 0.1)
        ):
            clock = STARTED + timedelta(seconds=round(time_s + late_s, 3))
            lines.append(
                f"{(time_s + 5) * 1000:.0f},{clock:%Y-%m-%d %H:%M:%S},{lat:.7f},{lon:.7f},"
                f"{height / 0.3048:.3f},{(yaw + nose_aside_deg) % 360:.1f},"
                f"{(yaw + gimbal_astray_deg) % 360:.1f},{pitch:.1f},"
            )
        path.write_text("\n".join(lines))
        return path

    def write_still(self, path, time_s):
        ((_, lat, lon, height, yaw, pitch),) = self._told([time_s])
        exif = Image.Exif()
        exif[ExifTags.IFD.GPSInfo] = {
            1: "NS"[int(lat < 0)], 2: (abs(lat) // 1, abs(lat) % 1 * 60, 0),
            3: "EW"[int(lon < 0)], 4: (abs(lon) // 1, abs(lon) % 1 * 60, 0),
        }  # fmt: skip
        exif[ExifTags.IFD.Exif] = {
            ExifTags.Base.FocalLengthIn35mmFilm: round(self.focal_35mm),
            ExifTags.Base.DateTimeOriginal: f"{STARTED + timedelta(seconds=time_s):%Y:%m:%d %X}",
        }
        xmp = (
            f'<rdf:Description drone-dji:RelativeAltitude="{height:+.2f}" '
            f'drone-dji:GimbalYawDegree="{yaw:+.2f}" drone-dji:GimbalPitchDegree="{pitch:+.2f}"/>'
        )
        Image.fromarray(self.picture(time_s)).save(path, exif=exif, xmp=xmp.encode(), quality=92)
        return path

    def detection_source(self, times_s=None, *, errs=False):
        times_s = self.times_s if times_s is None else times_s

        def find(pixels, number, lowest_score, scale):
            size = pixels.shape[1::-1]
            xyxy, cars = self.boxes(times_s[number - 1], size)
            if errs:
                return sloppy(xyxy, cars * 0, size, np.random.default_rng(number))[0]
            return Detections(xyxy, cars * 0, np.full(len(cars), 0.9, np.float32))

        names = {"name": "truth", "weights": "truth", "classes": ("car", "person")}
        return DetectionSource(
            Method(**names, engine=ENGINE_VERSION, threshold=0.3, lowest_score=0.1), find
        )

    def fly(self, folder, *, errs=False, srt=True, **srt_choices):
        """An examined flight, and its files, in that folder."""
        folder.mkdir(parents=True, exist_ok=True)
        video = self.write_video(folder / "DJI_0001.MP4", created=STARTED.isoformat())
        if srt:
            self.write_srt(folder / "DJI_0001.SRT", **srt_choices)
        return make_flight(folder / "flight", [video], self.detection_source(errs=errs))

    def write_terrain(self, path, height_m):
        """In UTM, from a function of east and north."""
        lat, lon = self.origin
        crs = f"EPSG:{(32700 if lat < 0 else 32600) + int(lon + 180) // 6 + 1}"
        (x,), (y,) = transform("EPSG:4326", crs, [lon], [lat])
        xs, ys = np.meshgrid(x + np.arange(-598, 600, 4), y - np.arange(-598, 600, 4))
        heights = height_m(*np.array(transform(crs, self._plane, xs.ravel(), ys.ravel())))
        grid = {"crs": crs, "transform": rasterio.Affine(4, 0, x - 600, 0, -4, y + 600)}
        with rasterio.open(path, "w", "GTiff", 300, 300, 1, dtype="float32", **grid) as raster:
            raster.write(np.broadcast_to(heights, xs.size).reshape(1, 300, 300))
        return path

    def write_base_map(self, path):
        """As its suffix says."""
        pixels = cv2.resize(_ground(), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        cell_m, side = 4 / _PX_PER_M, len(pixels)
        grid = {
            "crs": self._plane,
            "transform": rasterio.Affine(cell_m, 0, -_HALF_M, 0, -cell_m, _HALF_M),
        }
        plain = path.with_suffix(".tif")
        with rasterio.open(plain, "w", "GTiff", side, side, 3, dtype="uint8", **grid) as raster:
            raster.write(pixels.transpose(2, 0, 1))
        if path != plain:
            rasterio.shutil.copy(plain, path, driver="MBTiles", tile_format="JPEG")
            with rasterio.open(path, "r+") as raster:
                raster.build_overviews([2, 4])
        return path

    @property
    def _plane(self):
        return "+proj=aeqd +lat_0={} +lon_0={} +datum=WGS84".format(*self.origin)

    def _told(self, times_s):
        east, north, height, yaw, pitch = np.array([self.pose(t) + self.bias for t in times_s]).T
        lats, lons = self.lat_lon(east, north)
        return zip(times_s, lats, lons, height, (yaw + 180) % 360 - 180, pitch, strict=True)

    def _outlines(self, time_s, size):
        corners_m = self.cars_at(time_s)[:, None] + _CAR_M
        points = np.dstack([corners_m, np.ones(corners_m.shape[:2])])
        seen = points @ self.camera(time_s, size)[:, [0, 1, 3]].T
        return seen[..., :2] / np.where(seen[..., 2:] > 1, seen[..., 2:], np.nan)


TILTED = Scene(
    [(0, -10, -60, 50, -30, -45), (3, -25, -40, 50, -30, -45), (8, -5, 0, 55, 40, -45)],
    size=(320, 180),
    speeds_m_s={20: 4},
)
"""Eight seconds in the south and west, turning through north, with one car that drives."""


def swap_telemetry(folder, path):
    """As if the flight's video had come with those subtitles, or with none."""
    with Flight(folder) as flight, flight.repositioning() as geodata:
        geodata.remove(*geodata.sources)
        geodata.add([(Source(name=path.name), read_telemetry(path).samples)] if path else [])


def car_of(scene, review, row, start_s=0):
    """The one under a sighting's clearest view, or None."""
    anchor = review.sightings.anchor(row)
    size = review.flight.segment_at(anchor.time_s).size
    xyxy, cars = scene.boxes(anchor.time_s + start_s, size)
    overlaps = ious(np.array([anchor.xyxy], np.float32), xyxy)[0]
    return int(cars[overlaps.argmax()]) if overlaps.max(initial=0) > 0.3 else None


def errors_and_radii(scene, review, start_s=0):
    """In metres, of each sighting that has a position of its own."""
    found = []
    for row in np.flatnonzero(review.counted):
        position, car = review.position(row), car_of(scene, review, row, start_s)
        if position and position.error_m and car is not None:
            truth_m = scene.cars_at(position.time_s + start_s)[car]
            error_m = np.linalg.norm(scene.metres(position.lat, position.lon) - truth_m)
            found.append((error_m, position.error_m))
    return np.reshape(found, (-1, 2)).T


def doubles_and_mixes(scene, review):
    """Sightings beyond one for each car, and those that hold more than one car."""
    cars_in = defaultdict(set)
    for track, row in zip(review.sightings.tracks, review.sightings.track_rows, strict=True):
        xyxy, cars = scene.boxes(track["best_s"])
        if review.counted[row] and len(cars):
            cars_in[row].add(cars[ious(track["best_xyxy"][None], xyxy).argmax()])
    counts = Counter(car for cars in cars_in.values() for car in cars)
    return counts.total() - len(counts), sum(len(cars) > 1 for cars in cars_in.values())
