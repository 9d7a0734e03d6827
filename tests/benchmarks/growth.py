"""How the CPU time of positions, counts and clips grows with a flight's length, and why some
geometry is not left to shapely and pyproj.

python -m tests.benchmarks.growth [positions] [counts] [stills] [recognition] [libraries]
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import cv2
import msgspec
import numpy as np
import pyproj
import shapely

from app.counting.lines_and_zones import LineOrZone
from app.export.request import ExportFormat, Request
from app.flight.counts.counts import trace_lines_and_zones
from app.flight.counts.coverage import CoverageBuilder
from app.flight.ingest.detection_sources import file_detections
from app.flight.review.review import Review
from app.flight.store.examination import BOX, ExaminedFrame, Findings
from app.flight.store.flight import Flight
from app.flight.store.records import encode
from app.operations.exports import export
from app.registration import place_recognition
from app.registration.keyframe_graph import FramePose, Keyframe
from app.registration.thumbnail import Thumbnail
from app.telemetry.samples import blank
from app.telemetry.timeline import Source
from app.telemetry.wgs84 import moved, offset_m
from app.tracking.tracks import TRACK
from tests.support.flights import examine_with, make_flight, true_detections, write_timed_video
from tests.support.oblique import Scene

SIZE, RATE, HEIGHT_M, SPEED_M_S = (1280, 720), 30, 60, 5
PX_PER_M = 24 * 1.25 * SIZE[0] / 43.27 / HEIGHT_M
QUEUES, LIFE, KEYFRAME_FRAMES = 19, 180, 60  # 19 boxes a frame, each in view for 6 s
LINE = LineOrZone("line", 0, ((640, 0), (640, 720)))
ZONE = LineOrZone("zone", 0, ((300, 100), (900, 50), (1000, 600), (350, 650)))


def cpu_s(action, *arguments):
    began_s = time.process_time()
    action(*arguments)
    return time.process_time() - began_s


def east_m(number):
    """The aircraft flies 30 m east and back, so that all keyframes are within reach of each."""
    return abs((SPEED_M_S * number / RATE + 30) % 60 - 30)


def shift(number, keyframe):
    by_px = (east_m(number) - east_m(keyframe * KEYFRAME_FRAMES)) * PX_PER_M
    return np.array([[1, 0, by_px], [0, 1, 0], [0, 0, 1]])


def write_flight(folder, minutes):
    """Writes an examined flight with telemetry. Only its first two seconds have real video."""
    pictures = [np.full((*SIZE[::-1], 3), 120, np.uint8)] * 2 * RATE
    video = write_timed_video(folder.with_suffix(".mp4"), pictures, np.arange(2 * RATE) / RATE)
    make_flight(folder, [video])
    frame_count = minutes * 60 * RATE
    with Flight(folder) as flight, flight.examining(true_detections([]).method) as examination:
        segment = msgspec.structs.replace(flight.segments[0], duration_s=60.0 * minutes)
        flight.database.put("segments", [(0, encode(segment))])
        for first in range(0, frame_count, LIFE):
            examination.save(findings_from(first))
        examination.finish()
        numbers = np.arange(0, frame_count, 3)
        samples = blank(len(numbers))
        samples["time_s"], samples["height_m"], samples["focal_35mm"] = numbers / RATE, HEIGHT_M, 24
        samples["pitch_deg"], samples["yaw_deg"] = -90, 0.1
        wander_m = np.random.default_rng(0).normal(0, 0.1, (len(numbers), 2)) @ (1, 1j)
        samples["lat"], samples["lon"] = moved(47, 8, east_m(numbers) + wander_m)
        flight.geodata.add([(Source(name="log"), samples)])
    return folder


def findings_from(first):
    findings, boxes = Findings(tracks=np.zeros(QUEUES, TRACK)), np.zeros(QUEUES, BOX)
    boxes["track"], boxes["score"] = first // LIFE * QUEUES + np.arange(QUEUES) + 1, 0.9
    for number in range(first, first + LIFE):
        time_s, keyframe = number / RATE, number // KEYFRAME_FRAMES
        boxes["xyxy"] = np.outer(np.arange(QUEUES), (0, 36, 0, 36)) + np.array((0, 9, 50, 35))
        boxes["xyxy"][:, ::2] += number % LIFE * 6.5
        if number % KEYFRAME_FRAMES == 0:
            earlier = {keyframe - 1, keyframe // 2} & set(range(keyframe))
            links = {other: shift(number, other) for other in earlier}
            findings.keyframes.append((time_s, Keyframe(keyframe, SIZE, links), b""))
        pose = FramePose(keyframe, shift(number, keyframe))
        end_s = (number + 1) / RATE
        findings.frames.append(ExaminedFrame(time_s, end_s, number + 1, SIZE, pose, boxes.copy()))
    tracks = findings.tracks
    tracks["id"] = tracks["sighting"] = boxes["track"]
    tracks["score"], tracks["votes"], tracks["best_xyxy"] = 0.9, 1, boxes["xyxy"]
    tracks["first_s"], tracks["last_s"], tracks["best_s"] = first / RATE, time_s, time_s
    return findings


def positions(scratch):
    for minutes in (12, 120):
        folder = write_flight(scratch / f"positions {minutes}", minutes)
        print(f"Positions of {minutes} minutes: {cpu_s(lambda f=folder: Review(f).close()):.2f} s")


def counts(scratch):
    for minutes in (2, 20):
        folder = write_flight(scratch / f"counts {minutes}", minutes)
        with Review(folder) as review:
            review.edit(LINE)
            line_s = cpu_s(trace_lines_and_zones, review)
            clip_s = cpu_s(
                export, Request(ExportFormat.CLIP, (folder,), scratch / "clip.mp4", 0, 1.9)
            )
            review.undo()
            review.edit(ZONE)
            zone_s = cpu_s(trace_lines_and_zones, review)
        print(f"{minutes} minutes: line {line_s:.2f} s, zone {zone_s:.2f} s, clip {clip_s:.2f} s")


def write_survey(folder, count):
    """Writes small stills of ground that never repeats, in strips of 50, and two boxes for each."""
    noise = np.random.default_rng(0).integers(256, size=(800, 800, 3), dtype=np.uint8)
    ground = cv2.resize(noise, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    spots_m = [(i // 50 * 7.5 - 148, 6 * min(i % 100, 99 - i % 100) - 148) for i in range(count)]
    route = [(3 * i, *spot_m, 14, 1, -90) for i, spot_m in enumerate(spots_m)]
    scene = Scene(route, size=(160, 120), cars_m=np.zeros((1, 2)))
    folder.mkdir()
    rows = (f"{i + 1},-1,{x},50,20,10,0.9\n" for i in range(count) for x in (30, 90))
    (folder / "boxes.txt").write_text("".join(rows))
    with patch("tests.support.oblique._ground", lambda: ground):
        return [scene.write_still(folder / f"{i}.jpg", 3 * i) for i in range(count)]


@patch("app.registration.thumbnail._SIDE_PX", 160)
def stills(scratch):
    """Thumbnails are kept as small as the stills. That makes each still's own work light, so any
    work that grows with their number stands out more than it does in a real survey."""
    for count in (200, 2000):
        paths = write_survey(folder := scratch / f"stills {count}", count)
        flight, source = folder / "flight", file_detections(folder / "boxes.txt", 0.1)
        import_s, examine_s = cpu_s(make_flight, flight, paths), cpu_s(examine_with, flight, source)
        locate_s = cpu_s(lambda flight=flight: Review(flight).close())
        print(
            f"{count} stills: import {import_s:.2f} s, examination {examine_s:.2f} s, "
            f"positions {locate_s:.2f} s"
        )


def recognition(scratch):
    """Looking one still up among the keyframes, each with 7,000 random visual words."""
    rng, recognizer = np.random.default_rng(0), place_recognition.PlaceRecognizer()
    jpeg = Thumbnail.of(np.zeros((8, 64), np.uint8), (64, 8)).to_jpeg()

    def random_words(thumbnail):
        return np.unique(rng.integers(12 << 20, size=7000, dtype=np.int32))

    with patch.multiple(place_recognition, _visual_words=random_words, register=lambda *_: None):
        for keyframe in range(2000):
            thumbnail = recognizer.add(keyframe, (64, 8), jpeg)
            if keyframe + 1 in (200, 2000):
                took_ms = 1e3 * min(cpu_s(recognizer.recognise, thumbnail) for _ in range(3))
                print(f"Recognition among {keyframe + 1} keyframes: {took_ms:.0f} ms")


def libraries(scratch):
    def compare(name, own, library):
        own_s, library_s = (min(cpu_s(each) for _ in range(3)) for each in (own, library))
        print(f"{name}: own {1e3 * own_s:.1f} ms, library {1e3 * library_s:.1f} ms")

    rng = np.random.default_rng(0)
    points, ring = rng.uniform(0, 1000, (100_000, 2)), shapely.LinearRing(ZONE.points)
    compare(
        "Signed distance of 100,000 points from a zone's edge",
        lambda: ZONE.depth(points),
        lambda: (shapely.distance(ring, shapely.points(points)), ZONE.contains(points)),
    )
    frame = ExaminedFrame(0, 0, 0, SIZE, FramePose(), np.zeros(0, BOX))
    frames = [replace(frame, time_s=i / RATE, end_s=(i + 1) / RATE) for i in range(1000)]
    poses = np.array([shift(number, 0) for number in range(1000)])
    views = shapely.box(poses[:, 0, 2], 0, poses[:, 0, 2] + SIZE[0], SIZE[1])
    compare(
        "The part of a zone that each of 1,000 frames shows",
        lambda: CoverageBuilder(ZONE, [], 0.01, np.eye(3)).add(frames, poses),
        lambda: shapely.area(shapely.intersection(views, shapely.Polygon(ZONE.points))),
    )
    lat, lon, to_lat, to_lon = (rng.uniform(0, 0.002, (100_000, 4)) + np.array((47, 8, 47, 8))).T
    compare(
        "Offsets between 100,000 pairs of positions",
        lambda: offset_m(lat, lon, to_lat, to_lon),
        lambda: pyproj.Geod(ellps="WGS84").inv(lon, lat, to_lon, to_lat),
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (positions, counts, stills, recognition, libraries)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
